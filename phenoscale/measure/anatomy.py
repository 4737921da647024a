"""The formulas of quantitative wood anatomy, as ROXAS has them. Lengths are in any one unit."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

VISCOSITY = 1.002e-9  # of water at 20 °C, in MPa s


def semi_axes(area: np.ndarray, aspect: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the ellipse with this area and aspect ratio."""
    major = np.sqrt(aspect * area / np.pi)
    return major, major / aspect


def perimeter(area: np.ndarray, aspect: np.ndarray) -> np.ndarray:
    """That ellipse's, by Ramanujan's formula."""
    a, b = semi_axes(area, aspect)
    return np.pi * (3 * (a + b) - np.sqrt((3 * a + b) * (a + 3 * b)))


def hydraulic_diameter(area: np.ndarray, aspect: np.ndarray) -> np.ndarray:
    """Lewis and Boose (1995)."""
    a, b = semi_axes(area, aspect)
    return 2 * np.sqrt(2 * a**2 * b**2 / (a**2 + b**2))


def conductivity(area_um2: np.ndarray, aspect: np.ndarray) -> np.ndarray:
    """Nonweiler (1975), in m4 / (MPa s). For a circle it is the law of Hagen and Poiseuille."""
    area = area_um2 * 1e-12
    shape = 4 / (1 + np.sqrt(1 - (1 - aspect**-2.0) ** 2))
    return area * (area / perimeter(area, aspect)) ** 2 / (VISCOSITY * shape)


def weighted_diameter(diameters: np.ndarray) -> float:
    """Kolb and Sperry (1999)."""
    return float((diameters**5).sum() / (diameters**4).sum())


def mean_diameter(diameters: np.ndarray) -> float:
    """Tyree and Zimmermann (2002)."""
    return float((diameters**4).mean() ** 0.25)


def densities(area_mm2: float, count: int, lumens_mm2: float, flow: float) -> dict[str, float]:
    """What a ring's totals come to for its area."""
    return {
        "vessel_density_per_mm2": count / area_mm2,
        "lumen_percent": 100 * lumens_mm2 / area_mm2,
        "specific_conductivity": flow / (area_mm2 * 1e-6),
    }


def shapes(moments: np.ndarray, across: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From rows of the central moments xx, xy and yy: the aspect ratio, and the ratio of the
    extent along the unit vector `across` to that at right angles."""
    xx, xy, yy = moments.T
    mean, skew = (xx + yy) / 2, (xx - yy) / 2 + 1j * xy
    turned = (skew * across.conj() ** 2).real
    return np.sqrt((mean + abs(skew)) / (mean - abs(skew))), np.sqrt(
        (mean + turned) / (mean - turned)
    )


def groups(count: int, pairs: np.ndarray) -> np.ndarray:
    """Each vessel's group, given the pairs that share a wall. They count from the first."""
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (count, count))
    return connected_components(graph, directed=False)[1]


def grouping(own: np.ndarray) -> dict[str, float | None]:
    """From the groups of a ring's vessels."""
    sizes = np.unique(own, return_counts=True)[1]
    return {
        "grouping_index": len(own) / len(sizes),
        "solitary_percent": 100 * float((sizes == 1).sum()) / len(own),
        "mean_group_size": float(sizes[sizes > 1].mean()) if (sizes > 1).any() else None,
    }
