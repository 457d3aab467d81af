"""Smoothing the creases that HMcode-2020's feedback leaves in the continued boost.

Its stellar fraction grows with redshift until it meets the baryon fraction, somewhere from z = 1
to 3, which puts a kink into P. Where CLASS's non-linear power ends near that kink, the slope that
continues it jumps from one cosmology to the next. A regressor that followed those jumps would be
several times worse everywhere else.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..cosmology.parameters import as_class_reads
from .regressors import GaussianProcess

BELOW_KINKS = 0.8  # a boost that is continued from below this redshift is smooth
NOISE = 1e-2  # of the other continued values, as a share of the GP's variance
Z_TUNED = 2.0


def is_creased(extra_args: Mapping[str, Any]) -> bool:
    """Say whether CLASS's settings choose HMcode-2020 with feedback."""
    return as_class_reads(extra_args).get("hmcode_version") == "2020_baryonic_feedback"


def smoothed(x: Array, ln_boost: Array, z: Array, z_nonlinear: Array) -> Array:
    """Replace the continued parts of the boost by a GP's smooth fit, and keep CLASS's own.

    Parameters
    ----------
    x
        Each run's inputs to the regressor, of shape (runs, inputs).
    ln_boost
        Of shape (runs, len(z), wavenumbers).
    z_nonlinear
        The redshift beyond which each run's boost is continued, of shape (runs,).
    """
    kept = (z <= z_nonlinear[:, None]) | (z_nonlinear[:, None] < BELOW_KINKS)
    row = z.searchsorted(Z_TUNED) - 1
    sound = kept[:, row]
    if kept.all() or sound.sum() < len(x) / 2:
        return ln_boost
    centred = ln_boost[sound, row] - ln_boost[sound, row].mean(axis=0)
    tuned = GaussianProcess.fit(x[sound], np.linalg.svd(centred, full_matrices=False)[0][:, :3])
    found = ln_boost.copy()
    for row in np.flatnonzero(~kept.all(axis=0)):
        own = kept[:, row]
        noise: Any = np.where(own, tuned.nugget, NOISE)
        fit = GaussianProcess.condition(
            x, ln_boost[:, row], tuned.lengths, noise, kernel=tuned.kernel, order=tuned.order
        )
        found[~own, row] = fit(x[~own])
    return found
