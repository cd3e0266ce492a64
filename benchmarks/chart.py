"""Draw docs/speed.svg from the table of races in docs/performance.md."""

import re
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"


def main() -> None:
    page = (DOCS / "performance.md").read_text("utf-8")
    races = re.findall(r"^\| `([\w-]+)` \|[^|]*\| \*\*([\d.]+)×", page, re.M)
    figure = Figure((7, 0.7 + 0.17 * len(races)), layout="constrained", facecolor="white")
    axes = figure.subplots()
    axes.plot([float(ratio) for _, ratio in races], [name for name, _ in races], "o")
    axes.tick_params("y", labelsize=8)
    axes.axvline(1, color="black", linewidth=1)
    axes.set(
        xscale="log", xlabel="the fastest peer's time over ours, on Zen 3", ylim=(len(races), -1)
    )
    axes.set_xticks([0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.spines[["top", "right"]].set_visible(False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fastcls"}):  # for small diffs
        figure.savefig(DOCS / "speed.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
