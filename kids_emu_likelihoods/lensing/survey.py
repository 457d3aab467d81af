"""The one value that describes any cosmic-shear data set."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..support.gaussian import Matrix
from .multipoles import Multipoles
from .redshifts import Sources
from .systematics import Systematics

MOST_BINS, MOST_POINTS = 20, 20_000
LABELS = [("slot", int), ("bin1", int), ("bin2", int), ("statistic", "U12"), ("scale", float)]


def pair_numbers(bins: int) -> np.ndarray:
    """Number the pairs of bins from 0, in a symmetric array of shape (bins, bins).

    The order is (1,1), (1,2) … (2,2) …, as in `Limber.spectra`.
    """
    numbers, (i, j) = np.empty((bins, bins), int), np.triu_indices(bins)
    numbers[i, j] = numbers[j, i] = np.arange(len(i))
    return numbers


def layout(bins: int, bands: list[tuple[str, float]]) -> np.recarray:
    """Label every band of every pair of bins, in the order that an operator gives.

    A band is a statistic and a scale. Bins count from 1, and `slot` numbers the points.
    """
    pairs = np.transpose(np.triu_indices(bins)) + 1
    labels = [(i, j, *band) for i, j in pairs for band in bands]
    return np.array([(slot, *one) for slot, one in enumerate(labels)], LABELS).view(np.recarray)


@dataclass(frozen=True)
class Survey:
    """A cosmic-shear data vector, its covariance, and all that predicts it from P(k,z)."""

    name: str
    sources: Sources
    multipoles: Multipoles
    # From C at the multipole nodes to the bands: one matrix, or one for each pair of bins.
    operator: Array
    b_operator: Array  # the same for the B modes' C
    points: Any  # the rows of `layout` that the data hold
    data: Array
    covariance: Matrix
    systematics: Systematics
    agn_k_max: float = 100.0  # h/Mpc; with the AGN fit, P is zero beyond
    windows: str = ""  # a fingerprint of the operator, where a user's file sets it

    def select(self, keep: np.ndarray) -> "Survey":
        """Return the survey cut down to the points that the mask `keep` chooses."""
        if keep.all():
            return self
        if not keep.any():
            raise InputError(f"The cuts leave no data points of {self.name}. Widen them.")
        return replace(
            self,
            points=self.points[keep],
            data=self.data[keep],
            covariance=self.covariance[np.ix_(keep, keep)],
        )
