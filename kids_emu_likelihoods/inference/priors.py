"""Points that probe how far a Cobaya run's prior reaches."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product

import numpy as np
from cobaya.log import LoggedError, NoLogging
from cobaya.model import Model
from cobaya.theory import Theory

from ..arrays import Array
from ..errors import InputError

# An unbounded prior is taken to end where a Gaussian reaches 5σ.
CONFIDENCE = 1 - 5.7e-7
PROBES = 1500
REFERENCE_TRIES = 200
MOST_CORNERS = 2**10


def limits(model: Model) -> Array:
    """Give the lower and upper end of each sampled parameter's prior, of shape (2, parameters).

    An unbounded prior ends at the quantile where a Gaussian reaches 5σ.
    """
    whole, most = ([pdf.interval(c) for pdf in model.prior.pdf] for c in (1, CONFIDENCE))
    return np.where(np.isfinite(whole), whole, most).reshape(-1, 2).T


def probes(model: Model, *components: Theory) -> Iterator[dict[str, float]]:
    """Yield the inputs of `components` at the prior's corners, edges, faces and interior.

    The points are the same at every call. Those that an external prior excludes are left out.
    """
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


def reference(model: Model, random: np.random.Generator | None = None) -> Array:
    """Draw the sampled parameters from their `ref`, by default the same at every call.

    A run may move a prior away from a likelihood's own `ref`. The prior is then drawn from.
    """
    random, prior = random or np.random.default_rng(0), model.prior
    with suppress(LoggedError), NoLogging(logging.CRITICAL):
        return prior.reference(REFERENCE_TRIES, warn_if_no_ref=False, random_state=random)
    for x in prior.sample(100 * REFERENCE_TRIES, ignore_external=True, random_state=random):
        if prior.logp(x) > -np.inf:
            return x
    raise InputError("No point was found that every prior allows. Give a `ref` that they do.")


def sampled_in(model: Model, inputs: Mapping[str, float]) -> Array:
    """Pick the sampled parameters out of all of a point's `inputs`."""
    return np.array([inputs[name] for name in model.parameterization.sampled_params()])


def in_far_tail(model: Model, inputs: Mapping[str, float]) -> bool:
    """Say whether a point lies beyond `limits`, in the far tail of an unbounded prior."""
    sampled, (low, high) = sampled_in(model, inputs), limits(model)
    return bool(np.any((sampled < low) | (sampled > high)))
