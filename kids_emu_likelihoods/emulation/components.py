"""Tables of ln P as a few principal components, and their fast evaluation on a grid."""

import numpy as np

from ..arrays import Array

# The rms error in ln P that evaluation may add, for coefficients of unit variance.
TOLERANCE = 5e-5


def principal_components(tables: Array, count: int, weights: Array) -> tuple[Array, Array]:
    """A basis of the mean table and `count` more, and each table's scores, of unit variance."""
    mean = tables.mean(axis=0)
    weighted = ((tables - mean) * weights).reshape(len(tables), -1)
    left, singular, _ = np.linalg.svd(weighted, full_matrices=False)
    count = min(count, int(np.sum(singular > 1e-9 * singular[0])))
    scores = left[:, :count] * np.sqrt(len(tables))
    components = np.tensordot(scores.T, tables - mean, axes=1) / len(tables)
    return np.insert(components, 0, mean, axis=0), scores


class Expansion:
    """A weighted sum of `basis` tables.

    The tables share a few patterns in z and in k, so the sum is taken over the small cores
    of their Tucker decomposition, which fit in the processor's cache, and then expanded.
    """

    def __init__(self, basis: Array) -> None:
        self.in_z = _patterns(basis.transpose(1, 0, 2))
        self.in_k = np.ascontiguousarray(_patterns(basis.transpose(2, 0, 1)).T)
        cores = self.in_z.T @ basis @ self.in_k.T
        self.shape = cores.shape[1:]
        self.cores = cores.reshape(len(cores), -1)

    def __call__(self, coefficients: Array) -> Array:
        return self.in_z.dot(coefficients.dot(self.cores).reshape(self.shape).dot(self.in_k))


def _patterns(tensor: Array) -> Array:
    """Orthonormal columns that span the first axis of `tensor` to within the tolerance."""
    unfolded = tensor.reshape(len(tensor), -1)
    _, singular, patterns = np.linalg.svd(np.linalg.qr(unfolded.T, mode="r"), full_matrices=False)
    left_out = np.cumsum(singular[::-1] ** 2)[::-1] / (tensor.shape[0] * tensor.shape[2])
    return np.ascontiguousarray(patterns[left_out > TOLERANCE**2].T)
