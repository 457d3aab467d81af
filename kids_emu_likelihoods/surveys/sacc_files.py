"""The SACC format of LSST DESC, read by the `sacc` library."""

import logging
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..lensing.redshifts import Sources, on_one_grid
from .bands import DataPoint
from .bin_order import bin_order
from .measurements import Measurements, require_point_count
from .nz_files import checked_sources, mean_redshifts
from .twopoint_files import ARCMIN_IN

if TYPE_CHECKING:
    import sacc

log = logging.getLogger("kids_emu")
STATISTICS = {
    "galaxy_shear_xi_plus": "xi_plus",
    "galaxy_shear_xi_minus": "xi_minus",
    "galaxy_shear_cl_ee": "C_ell",
}
# These are shear only between tracers that say so. The CMB's polarisation has them too.
GENERIC = {"xi_plus_re": "xi_plus", "xi_minus_re": "xi_minus", "cl_ee": "C_ell"}


def read_sacc(file: Path, unit: str | None = None) -> Measurements:
    """Read the ξ± and E-mode C_ℓ of a SACC file, in FITS or HDF5.

    `unit` is that of the angles, a key of `ARCMIN_IN`. SACC stores none, and the custom is arcmin.
    """
    content = _load(file)
    rows = [i for i, one in enumerate(content.data) if _is_shear(one, content.tracers)]
    require_point_count(file, len(rows), ", ".join([*STATISTICS, *GENERIC]))
    chosen = [content.data[i] for i in rows]
    used = sorted({name for one in chosen for name in one.tracers}, key=str.lower)
    missing = [name for name in used if not hasattr(content.tracers.get(name), "nz")]
    means = None if missing else mean_redshifts(_sources(file, [content.tracers[n] for n in used]))
    # HDF5 does not keep the order in which tracers were added, so neither format's is used.
    names = [used[i] for i in bin_order(file, used, means, as_written=False)]
    log.info("The bins of %s, from 1 up, are %s.", file, ", ".join(names))
    if content.covariance is None:
        raise InputError(f"{file} has no covariance. Add one with `add_covariance`.")
    if content.covariance.size != len(content.data):
        raise InputError(
            f"{file} has {len(content.data)} points, but a covariance of {content.covariance.size} "
            "rows. Write the file again."
        )
    return Measurements(
        file,
        [_point(file, one, names, ARCMIN_IN[unit or "arcmin"]) for one in chosen],
        np.array([one.value for one in chosen], float),
        np.asarray(content.covariance.dense, float)[np.ix_(rows, rows)],
        None if missing else _sources(file, [content.tracers[name] for name in names]),
        "Make its tracers NZ tracers, or give a table as `nz_file`.",
        Counter(one.data_type for one in content.data) - Counter(one.data_type for one in chosen),
    )


def is_hdf5(file: Path) -> bool:
    """Say whether a file starts with HDF5's signature."""
    with file.open("rb") as opened:
        return opened.read(4) == b"\x89HDF"


def _load(file: Path) -> "sacc.Sacc":
    try:
        from sacc import Sacc
    except ImportError:
        raise InputError(f"Reading {file} as SACC needs `pip install sacc`.") from None
    try:
        return (Sacc.load_hdf5 if is_hdf5(file) else Sacc.load_fits)(str(file))
    except Exception as error:  # the library has no error of its own
        raise InputError(f"{file} cannot be read as a 2point or a SACC file ({error}).") from None


def _is_shear(one: "sacc.DataPoint", tracers: "dict[str, sacc.BaseTracer]") -> bool:
    quantities = {getattr(tracers.get(name), "quantity", None) for name in one.tracers}
    generic = one.data_type in GENERIC and quantities <= {"galaxy_shear", "generic"}
    return one.data_type in STATISTICS or generic


def _point(file: Path, one: "sacc.DataPoint", names: list[str], arcmin: float) -> DataPoint:
    statistic = (STATISTICS | GENERIC)[one.data_type]
    tag, factor = ("ell", 1.0) if statistic == "C_ell" else ("theta", arcmin)
    if tag not in one.tags:
        raise InputError(f"{file} has {one.data_type} with no `{tag}`. Add that tag.")
    first, second = (names.index(name) + 1 for name in one.tracers)
    point = DataPoint(statistic, first, second, factor * float(one.tags[tag]))
    window = one.tags.get("window")
    if hasattr(window, "min"):
        flat = _top_hat(window) if statistic == "C_ell" else None
        return point._replace(limits=(factor * window.min, factor * window.max), window=flat)
    if {f"{tag}_min", f"{tag}_max"} <= set(one.tags) and window is None:
        return point._replace(
            limits=(factor * one.tags[f"{tag}_min"], factor * one.tags[f"{tag}_max"])
        )
    if window is None:
        return point
    if statistic != "C_ell":
        raise InputError(f"{file} has tabulated windows in angle. Give top-hat windows.")
    if window.weight.ndim == 2 and "window_ind" not in one.tags:
        raise InputError(f"{file} has band windows but no `window_ind`. Use `add_ell_cl`.")
    weights = window.weight[:, one.tags["window_ind"]] if window.weight.ndim == 2 else window.weight
    if not 0.5 < weights[window.values >= 2].sum() < 1.5:
        raise InputError(
            f"In {file}, the window of the band at ell = {point.scale:g} adds up to "
            f"{weights.sum():.3g}. Normalise it, so that it gives the band as a sum over C_ell."
        )
    return point._replace(window=(window.values, weights))


def _top_hat(window: "sacc.TopHatWindow | sacc.LogTopHatWindow") -> tuple[Array, Array]:
    """Sample a top-hat window with equal weights, at even steps of ℓ or of its logarithm."""
    spaced = np.geomspace if type(window).__name__ == "LogTopHatWindow" else np.linspace
    ell = spaced(max(window.min, 2), max(window.max, 2), 65)[1::2]
    return ell, np.full(len(ell), 1 / len(ell))


def _sources(file: Path, tracers: "list[sacc.tracers.NZTracer]") -> Sources:
    if any((np.diff(tracer.z) <= 0).any() for tracer in tracers):
        raise InputError(f"{file} has an n(z) whose redshifts do not rise. Sort them.")
    return checked_sources(file, *on_one_grid([(tracer.z, tracer.nz) for tracer in tracers]))
