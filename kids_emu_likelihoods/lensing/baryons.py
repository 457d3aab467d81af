"""The fit of Harnois-Déraps et al. (2015) to baryon feedback in the OWLS AGN simulation."""

import numpy as np

from ..arrays import Array, xp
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
    """The AGN feedback fit, P → P (1 − A_bary (1 − b²)), at the shells `z` and the `multipoles`.

    It diverges at high k, so P is taken to be zero beyond `k_max` in h/Mpc.
    """

    def __init__(self, z: Array, multipoles: Multipoles, k_max: float) -> None:
        A, B, C, D, E = (np.vander(1 / (1 + z), 3) @ COEFFICIENTS).T
        # The cut-off spans one interval between nodes, so that χ² has no steps.
        interval = LN_K_STEP * multipoles.stride / np.log(10)
        zero, cut = 0 * z, np.full_like(z, -1 / interval)
        # Everything that is linear in x = log10 k is worked out in one pass.
        self._slopes = np.array([B, E, D, cut])[..., None]
        intercepts = np.array([-C, zero, zero, 0.5 - cut * np.log10(k_max)])[..., None]
        self._at_unit_distance = self._slopes * np.log10(multipoles.nodes + 0.5) + intercepts
        self._A = A[:, None].repeat(len(multipoles.nodes), axis=1)

    def __call__(self, chi: Array) -> tuple[Array, Array]:
        """Evaluate the fit at k = (ℓ+½)/χ, for the shells' distances `chi` in Mpc/h.

        Returns
        -------
        kept, suppression
            The share of P below the cut-off, and 1 − b², each of shape (shells, multipoles).
        """
        dip, Ex, Dx, below_cut = self._at_unit_distance - self._slopes * xp.log10(chi)[:, None]
        return xp.clip(below_cut, 0, 1), self._A * xp.exp(dip * dip * dip) - Dx * xp.exp(Ex)
