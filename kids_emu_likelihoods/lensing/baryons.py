"""The fit of Harnois-Déraps et al. (2015) to baryon feedback in the OWLS AGN simulation."""

import numpy as np

from ..arrays import Array
from .multipoles import LN_K_STEP, Multipoles

# The coefficients of a², a and 1 (rows) in the fit's five functions of the scale factor.
COEFFICIENTS = np.array(
    [
        [-0.119, 0.13, 0.6, 0.00211, -2.06],
        [0.308, -0.66, -0.76, -0.00295, 1.84],
        [0.15, 1.22, 1.38, 0.0013, 3.57],
    ]
)


class AGN:
    """The fit along a light cone, by shell and multipole.

    It diverges at high k, so P is taken to be zero beyond `k_max` in h/Mpc.
    """

    def __init__(self, z: Array, multipoles: Multipoles, k_max: float) -> None:
        self._log_ell = np.log10(multipoles.nodes + 0.5)
        # Spread over the multipoles once, since broadcasting would cost more at each step.
        by_shell = (np.vander(1 / (1 + z), 3) @ COEFFICIENTS).T[..., None]
        self._fit = tuple(by_shell.repeat(len(self._log_ell), axis=-1))
        # The cut-off spans one interval between nodes, so that χ² has no steps.
        self._interval = LN_K_STEP * multipoles.stride / np.log(10)
        self._end = np.log10(k_max) + self._interval / 2

    def __call__(self, chi: Array) -> tuple[Array, Array]:
        """The share of P below the cut-off, and 1 − b² at A_bary = 1, for `chi` in Mpc/h."""
        A, B, C, D, E = self._fit
        x = self._log_ell - np.log10(chi)[:, None]
        dip = B * x - C
        kept = np.minimum(np.maximum((self._end - x) / self._interval, 0), 1)
        return kept, A * np.exp(dip * dip * dip) - D * x * np.exp(E * x)
