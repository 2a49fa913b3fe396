"""Draws docs/speed.png, or the file that is named, from the first table of stages in docs/performance.md."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parents[1] / "docs"
# Each bar's label, its column and its colour.
BARS = [
    ("gst-dsp, CUDA", 1, "#1b6ca8"),
    ("gst-dsp, Vulkan", 2, "#7db8da"),
    ("CuPy", 3, "#777777"),
    ("PyTorch", 4, "#c4c4c4"),
]
BAR_HEIGHT = 0.8 / len(BARS)


def main() -> None:
    section = (DOCS / "performance.md").read_text("utf-8").partition("## Stages")[2]
    table = next(part for part in section.split("\n\n") if part.startswith("|"))
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines()[2:]]
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    for index, (label, column, colour) in enumerate(BARS):
        times_us = [float(row[column] or "nan") for row in rows]
        places = np.arange(len(rows)) + BAR_HEIGHT * (index - (len(BARS) - 1) / 2)
        axes.barh(places, times_us, BAR_HEIGHT, label=label, color=colour)
    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.set(xscale="log", xlim=(10, None), xlabel="µs for 384 channels of 60000 frames, on an H200")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(sys.argv[1] if sys.argv[1:] else DOCS / "speed.png", dpi=100)


if __name__ == "__main__":
    main()
