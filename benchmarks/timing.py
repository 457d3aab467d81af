"""What the benchmarks share: one core, and the best of several passes over fresh points."""

import logging
import os
import time
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[variable] = "1"
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def seconds_each(function, inputs, passes=7):
    """The time of one call, from the fastest pass over `inputs`."""
    times = []
    for _ in range(passes):
        start = time.perf_counter()
        for value in inputs:
            function(value)
        times.append(time.perf_counter() - start)
    return min(times) / len(inputs)


def example_model(name, theory="Emulator", **likelihood_options):
    from cobaya import get_model

    return get_model(example_info(name, theory, **likelihood_options))


# DES alone, from the joint analysis's yaml, with each model of alignments.
DES_ALONE = {"des": "NLA", "des_tatt": "TATT"}


def example_file(name):
    root = os.environ.get("BENCHMARKED_CHECKOUT") or Path(__file__).resolve().parents[1]
    return Path(root, "yaml", f"{'des_y3_kids1000' if name in DES_ALONE else name}.yaml")


def example_info(name, theory="Emulator", **likelihood_options):
    """A shipped yaml, on any of the theories."""
    from cobaya.yaml import yaml_load_file

    info = yaml_load_file(str(example_file(name)))
    if name in DES_ALONE:
        info["likelihood"] = {"kids_emu_likelihoods.JointDESY3": {"alignments": DES_ALONE[name]}}
        info["sampler"] = {"kids_emu_likelihoods.Sampler": {"effective_samples": 2000}}
    (options,) = info["theory"].values()
    info["theory"] = {f"kids_emu_likelihoods.{theory}": options}
    info["likelihood"] = {n: (o or {}) | likelihood_options for n, o in info["likelihood"].items()}
    return info | {"debug": logging.ERROR}


def valid_points(model, count):
    """Points around the reference point, each with every parameter changed."""
    import numpy as np
    from cobaya.log import NoLogging

    random = np.random.default_rng(0)
    with NoLogging(logging.INFO):
        return [model.get_valid_point(1000, random_state=random)[0] for _ in range(count)]


def nuisance_steps(model, points):
    """The same points, with the theory's parameters held at those of the first."""
    import numpy as np

    (theory,) = model.theory.values()
    slow = [theory in components for components in model.sampled_dependence.values()]
    return [np.where(slow, points[0], point) for point in points]


def report(label, seconds, ours=None):
    ratio = f"{seconds / ours:12,.1f} × ours" if ours else ""
    print(f"{label:58}{1e3 * seconds:12.3f} ms{ratio}", flush=True)
