"""A user's n(z), or realisations of it, from a text table or a NumPy archive."""

import logging
import zipfile
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..lensing.redshifts import Sources
from ..lensing.survey import MOST_BINS
from ..support import options
from .bin_order import bin_order
from .text_tables import read_named_table, require_readable

log = logging.getLogger("kids_emu")
MOST_REALISATIONS = 10_000
HIGHEST_REDSHIFT = 20
# Of its peak, the most that an n(z) may end on. The tables of KiDS and DES end below 0.002, but
# DES gathers its whole tail in the last row, which reaches 0.08.
HIGHEST_TAIL, HIGHEST_LAST_ROW = 0.003, 0.2


def centres(left_edges: Array) -> Array:
    """Return the centres of a histogram's bins, taking the last as wide as the one before."""
    widths = np.diff(left_edges)
    return left_edges + np.append(widths, widths[-1]) / 2


def read_nz(
    file: Path,
    column: str | None,
    bins: int | None = None,
    numbers: range | None = None,
    option: str = "nz_column",
) -> Sources:
    """Read an n(z), or realisations of it, from a text table or a `.npz` archive.

    Parameters
    ----------
    file
        A table with a column of redshifts and one for each bin, or an archive of `z` and `nz`.
    column
        Whether the redshifts are "centres" or "left_edges". A text table must state it.
    bins
        The number of redshift bins that the file must have, if that is known.
    numbers
        The realisations to keep, counted from 0. None keeps all.
    option
        The name under which users give `column`, for error messages.

    Returns
    -------
    The n(z), with a `density` of shape (realisations, bins, redshifts).
    """
    text = file.suffix.lower() != ".npz"
    z, density = _from_text(file) if text else _from_archive(file)
    if column is None and text:
        raise InputError(
            f"The redshifts in {file} could be the centres of bins or their edges. Add "
            f"`{option}: centres` or `{option}: left_edges`."
        )
    if text:
        _require_whole(file, z, density.mean(axis=0))
    if (
        options.choice(option, column or "centres", ("centres", "centers", "left_edges"))
        == "left_edges"
    ):
        z = centres(z)
    if bins not in (None, density.shape[1]):
        raise InputError(f"{file} has {density.shape[1]} redshift bins, and the survey has {bins}.")
    density = density[realisation_numbers(numbers, len(density), file)]
    return Sources(z, density)


def checked_sources(source: object, z: Array, density: Array) -> Sources:
    """Build `Sources` from a user's n(z), refusing one that is unphysical or too large.

    Parameters
    ----------
    source
        Where the n(z) comes from, for error messages.
    z
        Rising redshifts, of shape (redshifts,).
    density
        n(z) in any normalisation, of shape (bins, redshifts) or (realisations, bins, redshifts).
    """
    if len(z) < 3 or not ((np.diff(z) > 0).all() and z[0] >= 0 and z[-1] <= HIGHEST_REDSHIFT):
        raise InputError(
            f"{source} needs three or more rising redshifts from 0 to {HIGHEST_REDSHIFT}."
        )
    if not 1 <= density.shape[-2] <= MOST_BINS:
        raise InputError(
            f"{source} has {density.shape[-2]} redshift bins. The limit is {MOST_BINS}."
        )
    if not (np.isfinite(density).all() and (density.sum(axis=-1) > 0).all()):
        raise InputError(f"{source} has an n(z) that is empty or not finite. Correct or remove it.")
    return Sources(z, density)


def mean_redshifts(sources: Sources) -> Array:
    """Compute each bin's mean redshift, averaged over any realisations, with shape (bins,)."""
    return np.asarray(np.trapezoid(sources.z * sources.mean.density, sources.z))


def realisation_numbers(numbers: range | None, available: int, source: object) -> range:
    """Return the `numbers` of the n(z) realisations to use, or all that are `available` if None.

    Numbers count from 0, and any that `source` lacks are refused.
    """
    numbers = numbers or range(available)
    if numbers[-1] >= available or len(numbers) > MOST_REALISATIONS:
        raise InputError(
            f"{source} has {available} realisations of n(z), numbered from 0, and at most "
            f"{MOST_REALISATIONS} can be used. Lower `nz_realisation` or `nz_average`."
        )
    return numbers


def _from_text(file: Path) -> tuple[Array, Array]:
    """Read a column of z and one for each bin. Where z starts again, so does a realisation."""
    table, names = read_named_table(file)
    if table.shape[1] > 2 and not (table[:, 0] % 1).any():
        table = table[:, 1:]  # the rows' numbers, which pandas and R write unasked
    starts = np.flatnonzero(table[:, 0] == table[0, 0])
    blocks = np.split(table, starts[1:])
    for number, block in enumerate(blocks):
        if not np.array_equal(block[:, 0], blocks[0][:, 0]):
            raise InputError(
                f"In {file}, realisation {number} does not have the redshifts of the first. "
                "Check that z is the first column, and that no row is missing or repeated."
            )
    if table.shape[1] < 2:
        raise InputError(f"{file} needs a column of redshifts, and then one for each bin.")
    z = blocks[0][:, :1]
    if len(z) > 2 and (abs(blocks[0][:, 1:] - z) <= 1.01 * np.diff(z.T).max()).all(axis=0).any():
        raise InputError(f"{file} has more than one column of redshifts. Keep only the first.")
    density = np.array([block[:, 1:].T for block in blocks])
    names = names[-density.shape[1] :]
    order = bin_order(file, names, mean_redshifts(checked_sources(file, z[:, 0], density)))
    if any(names):
        log.info("The bins of %s, from 1 up, are %s.", file, ", ".join(names[i] for i in order))
    return z[:, 0], density[:, order]


def _require_whole(file: Path, z: Array, density: Array) -> None:
    """Refuse a table that ends while an n(z) is still high, the one sign of lost rows."""
    ending = density[:, -2:] / density.max(axis=1, keepdims=True)
    high = (ending.min(axis=1) > HIGHEST_TAIL) | (ending[:, -1] > HIGHEST_LAST_ROW)
    if high.any():
        raise InputError(
            f"{file} ends at z = {z[-1]:g}, where bin {high.argmax() + 1} is still at "
            f"{ending[high.argmax(), -1]:.1%} of its peak, so it may be cut short. Restore it, or "
            f"if n(z) does end there, add a last row with z = {2 * z[-1] - z[-2]:g} and zeros."
        )


def _from_archive(file: Path) -> tuple[Array, Array]:
    require_readable(file)
    try:
        with file.open("rb") as opened:
            archive = np.lib.npyio.NpzFile(opened)
            z, density = (np.asarray(archive[name], dtype=float) for name in ("z", "nz"))
        if z.ndim != 1 or density.ndim not in (2, 3) or density.shape[-1] != len(z):
            raise ValueError(f"their shapes are {z.shape} and {density.shape}")
    except (KeyError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{file} needs the arrays `z`, and `nz` by realisation, bin and redshift ({error})."
        ) from None
    checked_sources(file, z, density)
    return z, density.reshape(-1, *density.shape[-2:])
