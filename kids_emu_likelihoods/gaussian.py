"""A Gaussian likelihood with a fixed covariance."""

import numpy as np
from scipy.linalg import lapack

from .arrays import Array
from .errors import InputError


def whitening(covariance: Array, source: object) -> Array:
    """The inverse of the Cholesky factor of `covariance`, which came from `source`."""
    scale = np.sqrt(np.abs(np.diag(covariance)))
    if not np.isfinite(covariance).all():
        problem = "has entries that are not finite"
    elif any(
        (abs(covariance[i] - covariance[:, i]) > 1e-4 * s * scale).any()
        for i, s in enumerate(scale)
    ):
        problem = "is not symmetric"
    else:
        factor, failed = lapack.dpotrf(covariance, lower=True)
        if not failed:
            return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        problem = f"is not positive definite (it fails at row {failed})"
    raise InputError(f"The covariance of {source} {problem}. Restore or recompute it.")
