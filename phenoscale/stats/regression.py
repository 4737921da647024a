"""Least squares, and its errors on rows that it has not seen."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special


class SingularError(ValueError):
    """The rows cannot tell the terms apart."""


@dataclass(frozen=True)
class Regression:
    coefficients: np.ndarray
    errors: np.ndarray
    residuals: np.ndarray
    basis: np.ndarray  # orthonormal columns that span the design

    @property
    def freedom(self) -> int:
        return len(self.residuals) - len(self.coefficients)

    @property
    def t(self) -> np.ndarray:
        return self.coefficients / np.maximum(self.errors, 1e-300)

    @property
    def p(self) -> np.ndarray:
        return 2 * special.stdtr(self.freedom, -np.abs(self.t))

    def left_out(self, groups: np.ndarray) -> np.ndarray:
        """Each row's residual in the fit without its group. Groups are numbered from 0."""
        sizes, leverage = np.bincount(groups), np.square(self.basis).sum(1)
        residuals = self.residuals / np.maximum(1 - leverage, 1e-12)
        order = np.split(np.argsort(groups, kind="stable"), np.cumsum(sizes)[:-1])
        for rows in (order[group] for group in np.flatnonzero(sizes > 1)):
            own = self.basis[rows]
            rest = np.eye(own.shape[1]) - own.T @ own
            if np.linalg.eigvalsh(rest)[0] < 1e-10:
                raise SingularError
            change = np.linalg.solve(rest, own.T @ self.residuals[rows])
            residuals[rows] = self.residuals[rows] + own @ change
        if leverage.max() > 1 - 1e-10:
            raise SingularError
        return residuals


def regress(design: np.ndarray, response: np.ndarray) -> Regression:
    sizes = np.linalg.norm(design, axis=0)
    if len(design) <= design.shape[1] or not sizes.all():
        raise SingularError
    basis, upper = np.linalg.qr(design / sizes)
    if np.abs(np.diag(upper)).min() < 1e-9:
        raise SingularError
    inverse = linalg.solve_triangular(upper, np.eye(len(upper))) / sizes[:, None]
    residuals = response - basis @ (basis.T @ response)
    spread = np.sqrt(residuals @ residuals / (len(design) - len(upper)))
    errors = spread * np.linalg.norm(inverse, axis=1)
    return Regression(inverse @ (basis.T @ response), errors, residuals, basis)


def folds(groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold, from 0. The rows of a group share one."""
    numbers = np.unique(groups, return_inverse=True)[1]
    return (np.random.default_rng(seed).permutation(numbers.max() + 1) % count)[numbers]


def rmse(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))
