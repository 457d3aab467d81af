"""Tables of ln P as a few principal components, and their fast evaluation on a grid."""

import numpy as np

from ..arrays import Array

MOST_COMPONENTS = 100


def principal_components(tables: Array, error: float, weights: Array) -> tuple[Array, Array]:
    """Decompose tables of ln P into their mean and a few principal components.

    Parameters
    ----------
    tables
        Of shape (runs, z, k).
    error
        The weighted rms that the components may leave out of the median table.
    weights
        What each entry's error is multiplied by, of shape (z, k).

    Returns
    -------
    basis
        The mean table and then the components, of shape (1 + components, z, k).
    scores
        Each table's coefficients, with unit variance, of shape (runs, components).
    """
    from sklearn.utils.extmath import randomized_svd

    mean, weights = tables.mean(axis=0), weights / np.linalg.norm(weights)
    rows = ((tables - mean) * weights).reshape(len(tables), -1)
    importance = np.ones(len(rows))
    # A few extreme tables would take most of the components, so a second pass discounts them.
    for _ in range(2):
        rank = min(MOST_COMPONENTS, len(rows) - 1)
        directions = randomized_svd(rows * importance[:, None], rank, random_state=0)[2]
        scores = rows @ directions.T
        left = np.abs((rows**2).sum(axis=1)[:, None] - np.cumsum(scores**2, axis=1)) ** 0.5
        count = min(1 + int(np.sum(np.median(left, axis=0) > error)), rank)
        importance = 1 / np.maximum(
            left[:, count // 2] / (np.median(left[:, count // 2]) + 1e-12), 1
        )
    spread = scores[:, :count].std(axis=0)
    components = (directions[:count] * spread[:, None]).reshape(count, *mean.shape) / weights
    return np.insert(components, 0, mean, axis=0), scores[:, :count] / spread


class TuckerSum:
    """A fast weighted sum of the tables in `basis`, which has the shape (tables, z, k).

    The tables share a few patterns in z and in k, so the sum is taken over the small cores
    of their Tucker decomposition, which fit in the processor's cache, and then expanded.
    That adds an rms error of about `tolerance`, for coefficients of unit variance.
    """

    def __init__(self, basis: Array, tolerance: float) -> None:
        self.in_z = patterns(basis, 1, tolerance)
        self.in_k = np.ascontiguousarray(patterns(basis, 2, tolerance).T)
        cores = self.in_z.T @ basis @ self.in_k.T
        self.shape = cores.shape[1:]
        self.cores = cores.reshape(len(cores), -1)

    def __call__(self, coefficients: Array) -> Array:
        """Sum the tables with these weights, to an array of shape (z, k)."""
        return self.in_z @ ((coefficients @ self.cores).reshape(self.shape) @ self.in_k)


def patterns(basis: Array, axis: int, tolerance: float) -> Array:
    """Find orthonormal columns that span one `axis` of `basis`, of shape (tables, z, k).

    The result has the shape (basis.shape[axis], patterns). What it leaves out has an rms of at most
    `tolerance` in a sum of the tables.
    """
    unfolded = np.moveaxis(basis, axis, 0).reshape(basis.shape[axis], -1)
    _, singular, found = np.linalg.svd(np.linalg.qr(unfolded.T, mode="r"), full_matrices=False)
    left_out = np.cumsum(singular[::-1] ** 2)[::-1] / basis[0].size
    return np.ascontiguousarray(found[left_out > tolerance**2].T)
