"""The fit of Harnois-Déraps et al. (2015) to baryon feedback in the OWLS AGN simulation."""

import numpy as np

from ..arrays import Array

# The coefficients of a², a and 1 (rows) in the fit's five functions of the scale factor.
COEFFICIENTS = np.array(
    [
        [-0.119, 0.13, 0.6, 0.00211, -2.06],
        [0.308, -0.66, -0.76, -0.00295, 1.84],
        [0.15, 1.22, 1.38, 0.0013, 3.57],
    ]
)


def agn_suppression(z: Array, ln_k: Array) -> Array:
    """1 − b² at A_bary = 1, with a row of `ln_k` in h/Mpc for each redshift."""
    A, B, C, D, E = (np.vander(1 / (1 + z), 3) @ COEFFICIENTS).T[..., None]
    x = ln_k / np.log(10)
    dip = B * x - C
    return A * np.exp(dip * dip * dip) - D * x * np.exp(E * x)
