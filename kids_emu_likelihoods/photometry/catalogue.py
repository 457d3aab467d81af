"""Each galaxy's likelihood on a grid, as the user gives it."""

import zipfile
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..errors import InputError
from ..lensing.survey import MOST_BINS
from ..surveys.nz_files import HIGHEST_REDSHIFT
from ..surveys.text_tables import require_readable

MOST_BYTES = 8 * 10**9
MOST_CELLS = 5000
MOST_GALAXIES = 10**7
NEGLIGIBLE = 1e-7  # of a galaxy's highest likelihood


class Catalogue:
    """A catalogue of galaxies, each with the likelihood of its photometry on a grid of redshifts.

    Parameters
    ----------
    z_edges
        The rising edges of the redshift cells, of shape (redshifts + 1,).
    likelihood
        p(photometry | cell), with no prior and in any normalisation for each galaxy. Its shape is
        (galaxies, redshifts), optionally with further axes such as type and magnitude. It is kept
        as a sparse matrix of shape (galaxies, cells).
    bin
        Each galaxy's tomographic bin, counted from 1, with 0 for none. By default all are in bin 1.
    weight
        Each galaxy's weight in n(z), by default 1.
    """

    def __init__(
        self,
        z_edges: ArrayLike,
        likelihood: ArrayLike,
        bin: ArrayLike | None = None,
        weight: ArrayLike | None = None,
    ) -> None:
        self.z_edges, table = np.asarray(z_edges, float), np.asarray(likelihood)
        if table.ndim < 2 or self.z_edges.shape != (table.shape[1] + 1,):
            raise InputError(
                f"`likelihood` has the shape {table.shape}, and `z_edges` {self.z_edges.shape}. "
                "Give it by galaxy and then redshift cell, with one more edge than cells."
            )
        edges = self.z_edges
        if (
            len(edges) < 4
            or not (np.diff(edges, prepend=-1e-12, append=HIGHEST_REDSHIFT) > 0).all()
        ):
            raise InputError(
                f"`z_edges` must be four or more rising redshifts below {HIGHEST_REDSHIFT}."
            )
        if not 0 < len(table) <= MOST_GALAXIES or not 0 < table[0].size <= MOST_CELLS:
            raise InputError(
                f"`likelihood` has the shape {table.shape}. The limits are {MOST_GALAXIES:,} "
                f"galaxies and {MOST_CELLS} cells for each. Use a coarser grid, or a subsample."
            )
        self.likelihood = _sparse(table.reshape(len(table), -1))
        self.bin = _column("bin", bin, len(table))
        self.weight = _column("weight", weight, len(table))
        if not np.isin(self.bin, range(MOST_BINS + 1)).all():
            raise InputError(f"`bin` must hold whole numbers from 0, for no bin, to {MOST_BINS}.")
        self.bin = self.bin.astype(int)
        totals = np.bincount(self.bin, self.weight, minlength=2)[1:]
        if not totals.all():
            raise InputError(
                f"Bin {totals.argmin() + 1} has no galaxy with weight. Count bins from 1."
            )

    @classmethod
    def read(cls, file: Path) -> Self:
        """Read a catalogue from a `.npz` file whose arrays are named as the class's parameters."""
        require_readable(file, MOST_BYTES)
        try:
            with file.open("rb") as opened:
                return cls(**np.lib.npyio.NpzFile(opened))
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
        except (TypeError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{file} must be a .npz file with the arrays `z_edges` and `likelihood`, and "
                f"perhaps `bin` and `weight` ({error})."
            ) from None


def _sparse(table: np.ndarray) -> sparse.csr_array:
    """Divide each row by its highest value, and drop the negligible entries."""
    highest = table.max(axis=1)
    if not (usable := np.isfinite(highest) & (highest > 0) & (table.min(axis=1) >= 0)).all():
        raise InputError(
            f"The likelihood of galaxy {usable.argmin()} is negative, not finite, or all zero. "
            "Give likelihoods and not their logarithms, and remove galaxies that have none."
        )
    kept = table > NEGLIGIBLE * highest[:, None]
    counts = kept.sum(axis=1)
    values = table[kept] / np.repeat(highest, counts).astype(float)
    return sparse.csr_array((values, kept.nonzero()[1], np.r_[0, counts.cumsum()]), table.shape)


def _column(name: str, given: ArrayLike | None, galaxies: int) -> np.ndarray:
    values = np.ones(galaxies) if given is None else np.asarray(given, float)
    if values.shape != (galaxies,) or not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(
            f"`{name}` must hold a number, not below 0, for each of the {galaxies} galaxies."
        )
    return values
