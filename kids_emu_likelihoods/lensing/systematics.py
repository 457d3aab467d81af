"""How a survey's nuisance parameters act on its signal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, elements, vector
from ..cosmology.interface import Values
from .alignments import NLA, Alignments


def numbered(stem: str, count: int) -> list[str]:
    """List the names `stem`1, `stem`2 … of one parameter for each of `count` bins."""
    return [f"{stem}{number}" for number in range(1, count + 1)]


@dataclass(frozen=True)
class Correlated:
    """Parameters with a joint Gaussian prior, as mean + L u for independent unit Gaussians u.

    Parameters
    ----------
    names, sampled
        The names of the parameters, and of the u.
    mean, factor
        Their mean, and the lower Cholesky factor L of their covariance.
    """

    names: Sequence[str]
    sampled: Sequence[str]
    mean: Array
    factor: np.ndarray

    def __call__(self, values: Values) -> dict[str, float]:
        """Compute the parameters from the u among `values`. One that is not given is zero."""
        u = vector(*[values.get(name, 0.0) for name in self.sampled])
        return dict(zip(self.names, elements(self.mean + self.factor @ u), strict=True))


def correlated_bins(prefix: str, name: str, mean: ArrayLike, covariance: Array) -> Correlated:
    """Derive each bin's `dz` from `uz1`, `uz2` …, or its `m` from `um1`, `um2` …

    `name` says which. `mean` has the shape (bins,), and `covariance` (bins, bins).
    """
    names, sampled = (numbered(f"{prefix}_{s}", len(covariance)) for s in (name, f"u{name[-1]}"))
    return Correlated(names, sampled, np.array(mean, float), np.linalg.cholesky(covariance))


class Systematics:
    """The nuisance model of a survey with so many `bins`. A parameter that is not given is zero.

    Attributes
    ----------
    alignments
        The model of intrinsic alignments.
    correlated
        The groups of parameters that are derived from others.
    contaminants
        By the name of its amplitude, each additive template, of shape (pairs × bands,).
    """

    def __init__(self, prefix: str, bins: int) -> None:
        self.prefix = prefix
        self.A_bary, self.dz = f"{prefix}_A_bary", numbered(f"{prefix}_dz", bins)
        self.alignments: Alignments = NLA(prefix)
        self.correlated: list[Correlated] = []
        self.contaminants: dict[str, Array] = {}

    def physical(self, values: Values) -> Values:
        """Add to the sampled `values` the correlated parameters that are derived from them."""
        for group in self.correlated:
            values = {**values, **group(values)}
        return values

    def sampled(self, names: Sequence[str]) -> list[str]:
        """List the parameters that a run gives, in order to set those with these `names`."""
        behind = {name: group.sampled for group in self.correlated for name in group.names}
        return list(dict.fromkeys(one for name in names for one in behind.get(name, [name])))

    def nonlinear(self) -> list[str]:
        """List the parameters that change the signal other than as a polynomial's weights."""
        return self.sampled([*self.alignments.nonlinear, *self.dz])

    def shifts(self, values: Values) -> Array | None:
        """Give how far each bin's n(z) moves up in redshift, of shape (bins,), or `None`."""
        return self._each(self.dz, values)

    def additive(self, values: Values) -> Array | None:
        """Give the additive shear terms, of shape (pairs, bands), or `None` if there are none."""
        return None

    def calibration(self, values: Values) -> Array | None:
        """Give 1 + m, of shape (bins,), or `None` if the data are calibrated already."""
        return None

    def contamination(self, values: Values) -> Array | None:
        """Sum the `contaminants`, which no calibration scales, or give `None` if there are none."""
        if not self.contaminants:
            return None
        return self._each(list(self.contaminants), values) @ np.array([*self.contaminants.values()])

    def arrays(self) -> dict[str, Array]:
        """Give the numbers that options or files set in the model, by a parameter's name."""
        groups = {one.names[0]: np.vstack([one.mean, one.factor]) for one in self.correlated}
        return groups | self.contaminants

    def _each(self, names: Sequence[str], values: Values) -> Array:
        values = self.physical(values)
        return vector(*[values.get(name, 0.0) for name in names])


class CalibratedSystematics(Systematics):
    """The systematics of a survey that also has a multiplicative shear bias m for each bin."""

    def __init__(self, prefix: str, bins: int) -> None:
        super().__init__(prefix, bins)
        self.m = numbered(f"{prefix}_m", bins)

    def nonlinear(self) -> list[str]:
        """List the parameters that change the signal other than as a polynomial's weights."""
        return [*super().nonlinear(), *self.sampled(self.m)]

    def calibration(self, values: Values) -> Array:
        """Give 1 + m, of shape (bins,)."""
        return 1 + self._each(self.m, values)
