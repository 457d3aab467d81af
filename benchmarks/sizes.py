"""Start-up, one step and memory against the size of a survey. Run: python benchmarks/sizes.py"""

from timing import example_model, seconds_each, valid_points  # isort: skip
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

# The statistic, and the numbers of bins and bands.
SIZES = [
    ("cl", 5, 13),
    ("cl", 10, 36),
    ("cl", 20, 95),
    ("xi", 5, 7),
    ("xi", 10, 18),
    ("xi", 20, 47),
]


def measure(statistic, bins, bands):
    nz = {"z0": 0.636, "edges": np.linspace(0.1, 2.1, bins + 1).tolist(), "scatter": 0.05}
    survey = {"area": 15000, "density": 30, "nz": nz, "statistic": statistic, "bands": bands}
    start = time.perf_counter()
    model = example_model("quickstart", simulate=survey, theta_plus=None, theta_minus=None)
    start_up = time.perf_counter() - start
    step = seconds_each(model.logposterior, valid_points(model, 10), passes=3)
    (likelihood,) = model.likelihood.values()
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return (
        f"{statistic}, {bins:2} bins, {len(likelihood.data):5} points: start-up {start_up:5.1f} s, "
        f"step {1e3 * step:6.2f} ms, {memory:5.0f} MB"
    )


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for line in pool.map(measure, *zip(*SIZES, strict=True)):
            print(line, flush=True)
