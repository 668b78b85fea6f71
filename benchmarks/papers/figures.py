"""Plots in the manner of the DASC paper's Figures 2 and 6."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from benchmarks.papers.protocol import OUT

_OWN, _OTHER = "#d55e00", "#9aa5b1"


def draw_figure_2(results: dict[str, Any]) -> None:
    figure = Figure((11, 3.6), layout="constrained")
    matrix, *bars = figure.subplots(1, 3)
    distances, classes = np.array(results["distances"]), len(results["one_image"]["errors"])
    edges = (0.5, classes + 0.5, classes + 0.5, 0.5)
    shown = matrix.imshow(distances, cmap="RdYlBu_r", vmin=np.quantile(distances, 0.03), extent=edges)
    matrix.set(title="Distance between test images' codes", xlabel="class", ylabel="class")
    matrix.set(xticks=range(5, classes + 1, 5), yticks=range(5, classes + 1, 5))
    figure.colorbar(shown, ax=matrix)
    titles = {"errors": "One image: reconstruction error", "shares": "The same image: response, %"}
    for axes, (key, title) in zip(bars, titles.items(), strict=True):
        axes.bar(range(1, classes + 1), results["one_image"][key], color=[_OWN] + [_OTHER] * (classes - 1))
        axes.set(
            title=title, xlabel="dictionary (the first is its own)", xticks=[1, *range(5, classes + 1, 5)]
        )
    figure.savefig(OUT / "figure2.png", dpi=90)


def draw_figure_6(results: dict[str, Any], lams: Sequence[float]) -> None:
    figure = Figure((9, 6), layout="constrained")
    columns = figure.subplots(2, 2, sharex=True).T
    for column, (name, trend) in zip(columns, results["trends"].items(), strict=True):
        titles = {"errors": "reconstruction error", "used": "non-zero coefficients, %"}
        for axes, (key, title) in zip(column, titles.items(), strict=True):
            values = np.array(trend[key])
            others = axes.plot(lams, np.delete(values, trend["label"], axis=1), color=_OTHER, linewidth=0.8)
            own = axes.plot(lams, values[:, trend["label"]], color=_OWN, linewidth=2, marker="o")
            axes.set(ylabel=title)
        column[0].set(title=name)
        column[0].legend([own[0], others[0]], ["own dictionary", "the others"])
        column[1].set(xlabel="lambda")
    figure.savefig(OUT / "figure6.png", dpi=90)
