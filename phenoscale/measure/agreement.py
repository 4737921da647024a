"""How well predicted masks agree with labelled ones."""

import numpy as np


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Pixel counts, with a row for each true class. True values past `classes` are left out."""
    known = truth < classes
    pairs = truth[known].astype(np.int64) * classes + predicted[known]
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def iou(counts: np.ndarray) -> list[float | None]:
    """Intersection over union for each class; None for one that is in neither mask."""
    unions = counts.sum(0) + counts.sum(1) - counts.diagonal()
    return [
        float(hit / union) if union else None
        for hit, union in zip(counts.diagonal(), unions, strict=True)
    ]


def r_squared(truth: np.ndarray, predicted: np.ndarray) -> float | None:
    """The square of Pearson's correlation; None for under three values or where one is constant."""
    if len(truth) < 3 or not np.ptp(truth) or not np.ptp(predicted):
        return None
    return float(np.corrcoef(truth, predicted)[0, 1] ** 2)
