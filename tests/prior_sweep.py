"""A shipped yaml all over its prior. `test_sturdiness.py` takes a few points; for more, run:

python tests/prior_sweep.py THEORY DRAWS [NAME ...]
"""

import logging
import sys
import warnings
from itertools import product
from logging.handlers import BufferingHandler

import numpy as np
from helpers import example, only

from kids_emu_likelihoods.analysis.runs import model_of
from kids_emu_likelihoods.inference import priors
from kids_emu_likelihoods.support.example_files import examples

RUNS = [name for name in examples() if name not in ("jla", "sbi")]


def sweep(name, theory, draws, **changes):
    """The share of points whose posterior is above zero. A NaN or a warning is an error."""
    info = example(name, **changes)
    model = model_of(info, theory, **only(info["theory"]))
    random, (low, high) = np.random.default_rng(0), priors.limits(model)
    points = model.prior.sample(draws, ignore_external=True, random_state=random)
    if theory != "CLASS":
        # Every corner of the cosmology, each with the nuisance parameters in some corner.
        slow = [only(model.theory) in used for used in model.sampled_dependence.values()]
        corners = random.integers(2, size=(4 * 2 ** sum(slow), len(low)))
        corners[:, slow] = 4 * list(product((0, 1), repeat=sum(slow)))
        points = np.vstack([points, np.where(corners, high, low)])
    logging.root.addHandler(handler := BufferingHandler(10**6))
    try:
        with warnings.catch_warnings(action="always", record=True) as warned:
            results = [model.logposterior(point) for point in points]
    finally:
        logging.root.removeHandler(handler)
    logged = [one.getMessage() for one in handler.buffer if one.levelno >= logging.WARNING]
    assert not logged + warned, logged + [str(one.message) for one in warned]
    allowed = [result for result in results if result.logpost != -np.inf]
    assert np.isfinite([[result.logpost, *result.derived] for result in allowed]).all()
    return len(allowed) / len(results)


if __name__ == "__main__":
    for name in sys.argv[3:] or RUNS:
        print(f"{name}: {sweep(name, sys.argv[1], int(sys.argv[2])):.0%} allowed", flush=True)
