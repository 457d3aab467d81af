"""The peak memory over 10⁶ steps of KV-450. Run: python benchmarks/memory.py"""

from timing import example_model, valid_points  # isort: skip
import resource

import numpy as np

for theory in ("Emulator", "MopedEmulator"):
    model, random = example_model("kv450", theory), np.random.default_rng(0)
    points = np.array(valid_points(model, 1000))
    for thousands in range(1, 1001):
        # Between two points of the prior lies another, which no cache has seen.
        for point in points + random.uniform() * (random.permutation(points) - points):
            model.logposterior(point)
        if thousands in (10, 100, 1000):
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            print(f"{theory}, {1000 * thousands:,} steps: {peak / 1024:.1f} MB", flush=True)
