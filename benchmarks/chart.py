"""Draw docs/speed.svg from the table of races in docs/performance.md."""

import re
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"


def main() -> None:
    table = (DOCS / "performance.md").read_text("utf-8")
    names, texts = zip(*re.findall(r"^\| `([\w-]+)` \|.*\| \*\*([\d.]+)×\*\* \|", table, re.M))
    ratios = [float(text) for text in texts]
    figure = Figure((7, 0.9 + 0.22 * len(names)), layout="constrained", facecolor="white")
    axes = figure.subplots()
    colours = ["tab:blue" if ratio >= 1 else "tab:red" for ratio in ratios]
    bars = axes.barh(names, [ratio - 1 for ratio in ratios], left=1, color=colours)
    for bar, text in zip(bars, texts):
        axes.annotate(f" {text}×", (1 + max(bar.get_width(), 0), bar.get_center()[1]), va="center")
    axes.set(xscale="log", xlabel="the fastest peer's time over ours", ylim=(len(names), -1))
    axes.set_xlim(min(ratios) / 1.5, max(ratios) * 2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.spines[["top", "right"]].set_visible(False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fastcls"}):  # for small diffs
        figure.savefig(DOCS / "speed.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
