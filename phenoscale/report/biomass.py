"""The shoot paper's plots: weighed against predicted, and specific weight against age."""

import io
from collections.abc import Mapping

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
MOST_NAMED = 12


def plots(
    weights: np.ndarray,
    predicted: Mapping[str, np.ndarray],
    groups: Mapping[str, np.ndarray],
    variables: Mapping[str, np.ndarray],
    names: Mapping[str, str],
) -> dict[str, bytes]:
    """PNG files by name. Each has a panel for each model, and a line for each group."""
    figures = {}
    with rc_context(
        {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    ):
        for by, levels in (groups or {"plant": np.full(len(weights), "all")}).items():
            figure = Figure((4.4 * len(predicted), 4.4), layout="constrained")
            panels = figure.subplots(1, len(predicted), sharex=True, sharey=True, squeeze=False)[0]
            for axes, (model, own) in zip(panels, predicted.items(), strict=True):
                axes.axline((0, 0), slope=1, color="0.6", linestyle=":")
                _scatter(axes, own, weights, levels, by, legend=axes is panels[0])
                axes.set(title=f"{model} model", xlabel=f"predicted {names['weight']}, left out")
            panels[0].set_ylabel(f"weighed {names['weight']}")
            figures[f"by_{by}"] = figure
        if "age" in variables and (seen := variables["area"] > 0).any():
            figure = figures["specific_weight"] = Figure((5.4, 4.4), layout="constrained")
            axes, levels = figure.subplots(), groups.get("treatment", np.full(len(weights), "all"))
            specific = weights[seen] / variables["area"][seen]
            _scatter(axes, variables["age"][seen], specific, levels[seen], "treatment", legend=True)
            axes.set(xlabel=names["age"], ylabel=f"{names['weight']} / {names['area']}")
        return {name: _png(figure) for name, figure in figures.items()}


def _scatter(
    axes: Axes, x: np.ndarray, y: np.ndarray, levels: np.ndarray, by: str, *, legend: bool
) -> None:
    """With very many groups, each has its points alone."""
    distinct, numbers = np.unique(levels, return_inverse=True)
    colours = colormaps["viridis"](np.linspace(0, 0.9, len(distinct)))
    if len(distinct) > MOST_NAMED:
        axes.scatter(x, y, 9, colours[numbers], alpha=0.6, linewidths=0)
        return
    plain = len(distinct) <= len(COLOURS) and by != "age"
    handles = []
    for number, colour in zip(range(len(distinct)), COLOURS if plain else colours, strict=False):
        own = numbers == number
        handles.append(axes.scatter(x[own], y[own], 9, color=colour, alpha=0.6, linewidths=0))
        if np.ptp(x[own]) > 1e-6 * np.abs(x).max():
            ends = np.array([x[own].min(), x[own].max()])
            axes.plot(ends, np.polynomial.Polynomial.fit(x[own], y[own], 1)(ends), color=colour)
    if legend and len(distinct) > 1:
        labels = [
            f" {level}" if isinstance(level, str) else f"{level:g}" for level in distinct.tolist()
        ]
        axes.legend(handles, labels, title=by, frameon=False, markerscale=2)


def _png(figure: Figure) -> bytes:
    figure.savefig(file := io.BytesIO(), format="png", dpi=120)
    return file.getvalue()
