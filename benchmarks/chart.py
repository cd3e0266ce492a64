"""Draw docs/speed.svg from the table of races in docs/performance.md."""

import re
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
_MARKERS = {"Zen 3": "o", "Zen 5": "s", "Skylake": "x"}  # in the order of the columns


def main() -> None:
    table = (DOCS / "performance.md").read_text("utf-8")
    races = re.findall(r"^\| `([\w-]+)` \|[^|]*\|(.*×\*\*.*)", table, re.M)
    figure = Figure((7, 0.9 + 0.24 * len(races)), layout="constrained", facecolor="white")
    axes = figure.subplots()
    for column, (processor, marker) in enumerate(_MARKERS.items()):
        texts = ("".join(cells.split("|")[column : column + 1]) for _, cells in races)
        found = (re.search(r"([\d.]+)×", text) for text in texts)
        ratios = [float(match[1] if match else "nan") for match in found]
        axes.plot(ratios, [name for name, _ in races], marker, label=processor)
    axes.axvline(1, color="black", linewidth=1)
    axes.set(xscale="log", xlabel="the fastest peer's time over ours", ylim=(len(races), -1))
    axes.set_xticks([0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.spines[["top", "right"]].set_visible(False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fastcls"}):  # for small diffs
        figure.savefig(DOCS / "speed.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
