"""Draws the ratios of a table as bars."""

from pathlib import Path

import matplotlib.pyplot as plt


def draw_chart(ratios: dict[str, float], path: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "font.size": 8})
    names = sorted(ratios, key=ratios.get)
    figure, axes = plt.subplots(figsize=(8, 0.19 * len(names) + 0.6), layout="constrained")
    bars = axes.barh(names, [ratios[name] - 1 for name in names], left=1, color="#2f6f9f")
    axes.bar_label(bars, [f"{ratios[name]:.1f}×" for name in names], padding=2)
    axes.set_xscale("log")
    axes.set_xticks(ticks := [0.7, 1, 2, 3, 5, 10, 20, 40], [f"{tick}×" for tick in ticks])
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel="PyTorch's time ÷ opapi's; further right is faster", ymargin=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
