"""Factors of a covariance matrix, which is checked on the way.

A large covariance that falls into independent blocks is kept sparse, and so are its factors.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from ..arrays import Array, xp
from ..errors import InputError

Matrix = Any  # an `Array`, or a sparse one
SMALL = 1000  # rows, up to which a dense matrix is quicker
PANELS = 16  # of rows, into which a large triangular matrix is cut
# A correlation matrix with an eigenvalue below this is singular but for rounding: in double
# precision, and where it was stored in single.
SINGULAR, SINGULAR_IN_SINGLE = 1e-9, 1e-6


def require_symmetric(matrix: Array, source: object, tolerance: float = 1e-4) -> None:
    """Refuse a matrix from `source` that is not finite and symmetric, give or take rounding."""
    if not np.isfinite(matrix).all():
        raise InputError(
            f"The covariance of {source} has entries that are not finite. Recompute it."
        )
    scale = np.sqrt(np.abs(np.diag(matrix)))
    for i in range(0, len(matrix), 100):
        rows, columns = matrix[i : i + 100], matrix[:, i : i + 100].T
        size = np.outer(scale[i : i + 100], scale) + abs(rows)
        if (abs(rows - columns) > tolerance * size).any():
            raise InputError(
                f"The covariance of {source} is not symmetric. Restore or recompute it."
            )


def cholesky(covariance: Matrix, source: object) -> Matrix:
    """Compute the lower Cholesky factor of `covariance`, which errors call that of `source`."""
    return _blockwise(partial(_cholesky, source=source), covariance)


def whitening(covariance: Matrix, source: object) -> Matrix:
    """Compute W = L⁻¹ for the Cholesky factor L of `covariance`, so that χ² = |W r|².

    A matrix that is no valid covariance raises an `InputError` that names its `source`.
    """

    def inverse_factor(block: Array) -> Array:
        require_symmetric(block, source)
        return lapack.dtrtri(_cholesky(block, source), lower=True, overwrite_c=True)[0]

    return _blockwise(inverse_factor, covariance)


class Whitener:
    """A result of `whitening` as a pure function, which skips the zeros of a large one.

    Its output has unit covariance. For independent blocks, its entries are in another order.
    """

    def __init__(self, factor: Matrix) -> None:
        size = factor.shape[0]
        self._blocks: list[tuple[np.ndarray, Array]] = []
        self._panels: list[Array] = []
        if not sparse.issparse(factor):
            edges = np.linspace(0, size, 2 if size <= SMALL else PANELS + 1).astype(int)
            self._panels = [factor[first:last, :last].T for first, last in pairwise(edges)]
            return
        groups = _independent_groups(factor)
        for length in sorted(set(map(len, groups))):
            rows = np.array([group for group in groups if len(group) == length])
            self._blocks.append((rows, np.array([dense(factor[r][:, r]) for r in rows])))

    def __call__(self, residuals: Array) -> Array:
        """Whiten `residuals`, of shape (..., points)."""
        parts = [residuals[..., : len(panel)] @ panel for panel in self._panels]
        for rows, blocks in self._blocks:
            whitened = (blocks @ residuals[..., rows, None])[..., 0]
            parts.append(whitened.reshape(*residuals.shape[:-1], -1))
        return parts[0] if len(parts) == 1 else xp.concatenate(parts, axis=-1)


def dense(matrix: Matrix) -> Array:
    """Return a sparse or dense `matrix` as a NumPy array."""
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def from_blocks(groups: Iterable[np.ndarray], blocks: Iterable[Array]) -> Matrix:
    """Build the matrix that has each of `blocks` in the rows and columns of its group."""
    order = np.argsort(np.concatenate(list(groups)))
    matrix = sparse.csr_array(sparse.block_diag([sparse.coo_array(block) for block in blocks]))
    matrix = matrix[order][:, order]
    return matrix.toarray() if len(order) <= SMALL else matrix.sorted_indices()


def _independent_groups(matrix: Matrix) -> list[np.ndarray]:
    _, labels = sparse.csgraph.connected_components(matrix != 0, directed=False)
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def _blockwise(function: Callable[[Array], Array], matrix: Matrix) -> Matrix:
    size = matrix.shape[0]
    if size <= SMALL or not (sparse.issparse(matrix) or np.count_nonzero(matrix) < size**2 / 10):
        return function(dense(matrix))
    matrix = sparse.csr_array(matrix)
    if len(groups := _independent_groups(matrix)) == 1:
        return function(dense(matrix))
    return from_blocks(groups, (function(dense(matrix[rows][:, rows])) for rows in groups))


def _cholesky(covariance: Array, source: object) -> Array:
    factor, failed = lapack.dpotrf(covariance.T, lower=True)
    if failed:
        raise InputError(
            f"The covariance of {source} is not positive definite. Restore or recompute it. One "
            "from simulations needs more of them than data points."
        )
    variance = np.diag(covariance)
    sigma = np.sqrt(variance)[:, None]
    factor /= sigma  # in place, as it may fill much of the memory
    # With a norm of 1, this estimates the lowest eigenvalue of the correlations.
    lowest = lapack.dpocon(factor, 1, uplo="L")[0]
    factor *= sigma
    mantissas = np.frexp(variance)[0]
    single = (mantissas.astype(np.float32) == mantissas).all()
    if lowest < (SINGULAR_IN_SINGLE if single else SINGULAR):
        raise InputError(
            f"The covariance of {source} is singular but for rounding: its correlations have an "
            f"eigenvalue near {lowest:.0e}. Remove points that repeat or combine others, or use "
            "fewer bands. One from simulations needs more of them than data points."
        )
    return factor
