"""n(z) for 10⁵ galaxies, against the truth and stacking. Run: python benchmarks/photometry.py"""

import timing  # noqa: F401  # isort: skip
import sys
import time
from pathlib import Path

from kids_emu_likelihoods.photometry import infer_nz

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from made_up_photometry import Z, observed

catalogue, truth, stacked = observed(100_000, seed=0)
start = time.perf_counter()
result = infer_nz(catalogue)
print(f"{time.perf_counter() - start:.0f} s\n{result}")
print("less the truth:", (result.mean_redshifts.mean(axis=0) - 0.05 * truth @ Z).round(4))
print("stacked, less the truth:", (0.05 * (stacked - truth) @ Z).round(4))
