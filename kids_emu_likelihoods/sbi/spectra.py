"""A user's measured pseudo-spectra: their file, and whether they look like the simulations."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..lensing.survey import pair_numbers
from ..surveys.text_tables import read_table

NEIGHBOURS = 100  # the simulations that data are compared with
WORST_FIT = 4  # in σ of their ln χ²
DECISIVE = 25  # a gain in χ², of 5σ
LABEL_THEM = "Start each row with the two bins of its pair, as in `1 2`"


class MeasuredSpectra(NamedTuple):
    """A user's measured pseudo-C_ℓ, and the file that they came from.

    `bands` has shape (pairs, bands), with the pairs in the order (1,1), (1,2) … (2,2) …
    """

    file: Path
    bands: Array
    labelled: bool  # if not, that order of the pairs is only assumed

    @classmethod
    def read(cls, file: Path, pairs: int, bands: int) -> Self:
        """Read a table that must hold this many `pairs` of bins, each with this many `bands`.

        It has a row for each pair or for each band, which may start with the pair's two bins.
        """
        table = read_table(file)
        if min(table.shape) > 1 and np.array_equal(np.diff(table[:, 0]), np.ones(len(table) - 1)):
            table = table[:, 1:]  # the rows' numbers, which pandas and R write unasked
        labelled = table.shape[1] > 2 and not (table[:, :2] % 1).any() and table[:, :2].any()
        values = table[:, 2:] if labelled else table
        if values.shape not in ((pairs, bands), (pairs * bands, 1), (1, pairs * bands)):
            raise InputError(
                f"{file} has {len(values)} rows of {values.shape[1]} numbers. It needs {pairs} "
                f"rows, one for each pair of bins, of {bands} bands, or those {pairs * bands} in "
                "one column. Two bins may label each row."
            )
        if labelled:
            values = values[_order(file, table[:, :2], pairs)]
        return cls(file, values.reshape(pairs, bands), bool(labelled))

    def require_order(self, chi2: Callable[[Array], float]) -> None:
        """Refuse unlabelled bands that another usual order of the pairs fits decisively better.

        `chi2` gives the χ² of bands of shape (pairs × bands,).
        """
        if self.labelled:
            return
        bins, flat = _bins(len(self.bands)), self.bands.ravel()
        first, second = np.triu_indices(bins)
        orders = {
            "11, 21, 22, 31 …": np.lexsort((first, second)),
            "11, 22, 33 …, 12, 13 …": np.argsort(first != second, kind="stable"),
            "11, 22, 33 …, 12, 23 …": np.lexsort((first, second - first)),
        }
        readings = {name: self.bands[np.argsort(order)] for name, order in orders.items()}
        readings["of every pair's first band, then the second"] = flat.reshape(-1, len(first)).T
        found = {name: chi2(reading.ravel()) for name, reading in readings.items()}
        best, stated = min(found, key=found.__getitem__), chi2(flat)
        # The covariance is approximate, so the gain is scaled by how well the best order fits.
        if stated - found[best] > DECISIVE * max(1, found[best] / len(flat)):
            raise InputError(
                f"{self.file} is read with its pairs in the order 11, 12 … 22 …, but fits far "
                f"better in the order {best} (χ² = {found[best]:.0f}, against {stated:.0f}). "
                f"{LABEL_THEM}."
            )


def _bins(pairs: int) -> int:
    return int(np.sqrt(2 * pairs))


def _order(file: Path, labels: Array, pairs: int) -> np.ndarray:
    """The order that sorts the rows by pair. Each pair's bands stay in the file's order."""
    bins, labels = _bins(pairs), np.sort(labels - labels.min()).astype(int)
    expected = len(labels) // pairs * list(combinations_with_replacement(range(bins), 2))
    if sorted(map(tuple, labels.tolist())) != sorted(expected):
        raise InputError(
            f"The first two columns of {file} must name every pair of the bins 1 to {bins}, and "
            "each as often as the others. Correct them."
        )
    return np.argsort(pair_numbers(bins)[tuple(labels.T)], kind="stable")


@dataclass(frozen=True)
class GoodnessOfFit:
    """A test of spectra by the χ² that no parameter can fit, calibrated on simulations.

    Parameters
    ----------
    centre
        The mean of the simulated spectra, of shape (pairs × bands,).
    projection
        It whitens spectra, and drops the directions in which the parameters move them. Its shape is
        (directions, pairs × bands).
    summaries, simulated_chi2
        Each simulation's compressed data and χ², of shapes (simulations, summaries) and
        (simulations,).
    """

    centre: Array
    projection: Array
    summaries: Array
    simulated_chi2: Array

    @classmethod
    def of_simulations(cls, whitening: Array, vectors: Array, spectra: Array, means: Array) -> Self:
        """Calibrate the test on simulations that span the prior.

        Parameters
        ----------
        whitening
            The square matrix that gives spectra about unit covariance.
        vectors
            The compression, of shape (summaries, pairs × bands).
        spectra, means
            The simulated bands and their expected values, of shape (simulations, pairs × bands).
        """
        signals = (means - means.mean(axis=0)) @ whitening.T
        variances, directions = np.linalg.eigh(signals.T @ signals / len(signals))
        projection = directions.T[: max(np.sum(variances < 1), 1)] @ whitening
        centre = spectra.mean(axis=0)
        chi2 = (((spectra - centre) @ projection.T) ** 2).sum(axis=1)
        return cls(centre, projection, spectra @ vectors.T, chi2)

    def chi2(self, spectra: Array) -> float:
        """Compute the χ² that no parameter can fit, in `spectra` of shape (pairs × bands,)."""
        return float(np.sum((self.projection @ (spectra - self.centre)) ** 2))

    def require(self, measured: MeasuredSpectra, vectors: Array) -> None:
        """Refuse spectra that fit far worse than the simulations that `vectors` compress alike."""
        measured.require_order(self.chi2)
        spectra = measured.bands.ravel()
        distances = ((self.summaries - vectors @ spectra) ** 2).sum(axis=1)
        usual = np.log(self.simulated_chi2[np.argsort(distances)[:NEIGHBOURS]])
        if self.chi2(spectra) > np.exp(usual.mean() + WORST_FIT * usual.std()):
            order = "" if measured.labelled else f" {LABEL_THEM}, in case their order differs."
            raise InputError(
                f"{measured.file} has χ² = {self.chi2(spectra):.0f}, which no parameter can fit, "
                f"where the simulations have about {np.exp(usual.mean()):.0f}. Check that it was "
                f"measured as the simulations are.{order}"
            )
