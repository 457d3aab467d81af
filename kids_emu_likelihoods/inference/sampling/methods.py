"""The choice between the two methods."""

import logging

import numpy as np

from . import chains, importance
from .points import NotSampled, Problem, Samples

METHODS = ("auto", "importance", "nuts")
# Effective samples, unless the user asks for a number. NUTS's cost a hundred times more.
USUAL_SIZES = {"importance": 20_000, "nuts": 2000}
log = logging.getLogger("kids_emu")


def sample(
    problem: Problem, method: str, effective: int | None, random: np.random.Generator
) -> Samples:
    """Sample `problem` by one of `METHODS`, or raise `NotSampled` with the reason.

    `effective` is the number of effective samples that each parameter must have. By default it is
    the method's among `USUAL_SIZES`.
    """
    pool, beta = importance.explore(problem, random)
    start = pool.population(beta)
    if method != "nuts":
        try:
            return importance.sample(
                problem, pool, beta, effective or USUAL_SIZES["importance"], random
            )
        except NotSampled as failure:
            if method == "importance":
                raise NotSampled(f"{failure} Use `method: auto` or `nuts`.") from None
            log.info("%s Turning to NUTS.", failure)
            start = failure.reached or start
    return chains.sample(problem, start, effective or USUAL_SIZES["nuts"], random)
