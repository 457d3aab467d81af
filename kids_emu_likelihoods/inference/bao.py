"""Cobaya's Gaussian BAO likelihoods as pure functions, so that they have batches and gradients."""

from typing import Any

import numpy as np
from cobaya.conventions import Const
from cobaya.likelihoods.base_classes import BAO

from ..arrays import xp
from ..cosmology.background import angular_diameter_distance
from ..cosmology.interface import Grid, Point

# Each observable, as powers of D_M, D_H = c/H, z, 1+z, r_drag and c in km/s.
OBSERVABLES = {
    "DM_over_rs": (1, 0, 0, 0, -1, 0),
    "DA_over_rs": (1, 0, 0, -1, -1, 0),
    "DH_over_rs": (0, 1, 0, 0, -1, 0),
    "DV_over_rs": (2 / 3, 1 / 3, 1 / 3, 0, -1, 0),
    "rs_over_DV": (-2 / 3, -1 / 3, -1 / 3, 0, 1, 0),
    "Hz_rs": (0, -1, 0, 0, 1, 1),
    "F_AP": (1, -1, 0, 0, 0, 0),
}


class GaussianBAO:
    """One of Cobaya's BAO likelihoods as a pure function. `describes` must accept it."""

    def __init__(self, likelihood: BAO) -> None:
        table = likelihood.data
        self._grid = Grid(z := table["z"].to_numpy(float))
        self._data, self._precision = table["value"].to_numpy(float), likelihood.invcov
        self._powers = np.array([OBSERVABLES[name] for name in table["observable"]], float).T
        _, _, a, b, ruler, c = self._powers
        self._factor = z**a * (1 + z) ** b * likelihood.rs_rescale**ruler * Const.c_km_s**c

    @staticmethod
    def describes(likelihood: Any) -> bool:
        """Say whether `likelihood` is one of Cobaya's own, with Gaussian errors on distances."""
        methods = ("logp", "theory_fun", "rs", "initialize", "calculate")
        return (
            isinstance(likelihood, BAO)
            and all(getattr(type(likelihood), name) is getattr(BAO, name) for name in methods)
            and not (likelihood.prob_dist or likelihood.grid_file)
            and set(likelihood.data["observable"]) <= set(OBSERVABLES)
            and "rdrag" not in likelihood.provider.model.parameterization.input_params()
        )

    def chi2_at(self, point: Point) -> float:
        """Compute χ² from a point's distances and its `rs_drag`, in Mpc."""
        cosmology, values = point
        transverse = (1 + self._grid.z) * angular_diameter_distance(cosmology, self._grid, values)
        radial, (across, along, _, _, ruler, _) = cosmology.distances(self._grid)[1], self._powers
        ln_model = across * xp.log(transverse) + along * xp.log(radial)
        residual = self._factor * xp.exp(ln_model + ruler * xp.log(values["rs_drag"])) - self._data
        return residual @ self._precision @ residual
