"""Factors of a covariance matrix, which is checked on the way."""

import numpy as np
from scipy.linalg import lapack

from .arrays import Array
from .errors import InputError


def require_symmetric(matrix: Array, source: object) -> None:
    """Refuse a matrix from `source` that is not finite and symmetric, give or take rounding."""
    if not np.isfinite(matrix).all():
        raise InputError(
            f"The covariance of {source} has entries that are not finite. Recompute it."
        )
    scale = np.sqrt(np.abs(np.diag(matrix)))
    for i, row in enumerate(matrix):
        if (abs(row - matrix[:, i]) > 1e-4 * (scale[i] * scale + abs(row))).any():
            raise InputError(
                f"The covariance of {source} is not symmetric. Restore or recompute it."
            )


def cholesky(covariance: Array, source: object) -> Array:
    """The lower Cholesky factor of `covariance`, which came from `source`."""
    factor, failed = lapack.dpotrf(covariance.T, lower=True)
    if failed:
        raise InputError(
            f"The covariance of {source} is not positive definite (it fails at row {failed}). "
            "Restore or recompute it."
        )
    return factor


def whitening(covariance: Array, source: object) -> Array:
    """The matrix that gives residuals unit covariance: the inverse of the Cholesky factor."""
    require_symmetric(covariance, source)
    return lapack.dtrtri(cholesky(covariance, source), lower=True, overwrite_c=True)[0]
