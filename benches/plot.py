"""Draws docs/plots/peers.svg from the table under "Beside other tools" in docs/performance.md."""

from itertools import dropwhile, takewhile
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parent.parent / "docs"
COLOURS = {"superk, GPU": "#0072b2", "superk, CPU": "#56b4e9", "other tool": "#999999"}


def rows() -> list[list[str]]:
    """The cells of each row: the job, the peer, and the seconds of the peer, the GPU and the CPU."""
    section = (DOCS / "performance.md").read_text().split("## Beside other tools")[1].splitlines()
    from_table = dropwhile(lambda line: not line.startswith("|"), section)
    lines = list(takewhile(lambda line: line.startswith("|"), from_table))[2:]
    return [[cell.strip().replace("`", "") for cell in line.split("|")[1:6]] for line in lines]


def main() -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "superk", "font.size": 9})
    table = rows()
    figure, axes = plt.subplots(figsize=(8, 0.8 + 0.7 * len(table)), layout="constrained")
    for place, (_, peer, of_peer, on_gpu, on_cpu) in enumerate(table):
        bars = zip(COLOURS.items(), (on_gpu, on_cpu, of_peer), ("", "", f"  {peer}"), strict=True)
        for slot, ((label, colour), seconds, name) in enumerate(bars):
            if seconds:
                height = place + 0.27 * (slot - 1)
                shown = label if place == 0 else None
                bar = axes.barh(height, float(seconds), 0.25, color=colour, label=shown)
                axes.bar_label(bar, [f"{seconds} s{name}"], padding=3)
    axes.set_yticks(range(len(table)), [job for job, *_ in table])
    axes.invert_yaxis()
    axes.margins(x=0.25)
    axes.set_xlabel("Seconds")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(DOCS / "plots/peers.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
