"""Points that probe how far a Cobaya run's prior reaches."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np

from ..arrays import Array

# An unbounded prior is taken to end where a Gaussian reaches 5σ.
CONFIDENCE = 1 - 5.7e-7
PROBES = 1500
MOST_CORNERS = 2**10


def limits(model: Any) -> Array:
    """The lower and upper end of each sampled parameter's prior."""
    whole, most = ([pdf.interval(c) for pdf in model.prior.pdf] for c in (1, CONFIDENCE))
    return np.where(np.isfinite(whole), whole, most).reshape(-1, 2).T


def probes(model: Any, *components: Any) -> Iterator[dict[str, float]]:
    """The inputs of `components` at the prior's corners, and over its edges, faces and interior."""
    low, high = limits(model)
    relevant = [not set(components).isdisjoint(used) for used in model.sampled_dependence.values()]
    unit = np.random.default_rng(0).uniform(-0.4, 1.4, (PROBES if any(relevant) else 1, len(low)))
    if 2 ** sum(relevant) <= MOST_CORNERS:
        corners = np.array(list(product((0, 1), repeat=sum(relevant))))
        unit[: len(corners), relevant] = corners
    for sampled in low + (high - low) * unit.clip(1e-12, 1 - 1e-12):
        inputs = model.parameterization.to_input(sampled)
        if -np.inf not in model.prior.logps_external(inputs):
            yield {name: inputs[name] for one in components for name in one.input_params}


def reference(model: Any) -> Array:
    """Draw the sampled parameters from their `ref`, the same at every call."""
    return model.prior.reference(warn_if_no_ref=False, random_state=np.random.default_rng(0))


def sampled_in(model: Any, inputs: Mapping[str, float]) -> Array:
    """Pick the sampled parameters out of all of a point's `inputs`."""
    return np.array([inputs[name] for name in model.parameterization.sampled_params()])


def in_far_tail(model: Any, inputs: Mapping[str, float]) -> bool:
    """Whether a point lies beyond the part of an unbounded prior that `probes` covers."""
    sampled, (low, high) = sampled_in(model, inputs), limits(model)
    return bool(np.any((sampled < low) | (sampled > high)))
