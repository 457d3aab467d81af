"""Space-filling designs. Asking for more points keeps the ones already drawn."""

import math
import zlib

import numpy as np
from scipy.stats import qmc

from .physics import Ranges

# The power spectrum responds to the logarithms of these.
LOGARITHMIC = ("omega_cdm", "A_s", "sigma8", "S8", "w_early")


def design(ranges: Ranges, size: int, label: str, *, to_edges: bool) -> list[dict[str, float]]:
    """Draw the first `size` points of the scrambled Sobol sequence that `label` seeds.

    `to_edges` crowds them towards the faces of the box, where a GP is least accurate.
    """
    if size == 0:
        return []
    sobol = qmc.Sobol(len(ranges), seed=zlib.crc32(label.encode()))
    unit = sobol.random_base2(math.ceil(math.log2(size)))[:size]
    if to_edges:
        unit = 0.4 * unit + 0.6 * np.sin(np.pi * unit / 2) ** 2
    columns = [
        low * (high / low) ** u if name in LOGARITHMIC else low + (high - low) * u
        for (name, (low, high)), u in zip(ranges.items(), unit.T, strict=True)
    ]
    # Rounded, so that a design is the same on every machine.
    return [
        {name: float(f"{value:.7g}") for name, value in zip(ranges, row, strict=True)}
        for row in np.transpose(columns)
    ]
