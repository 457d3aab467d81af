"""What Cobaya's minimiser needs in order to cope with `bounds`.

It is told of the prior's box only. Beyond any other edge it meets −10³⁰⁸, which wrecks the
quadratic model that it keeps of the posterior, and Cobaya has no hook to say otherwise.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import numpy as np
from cobaya.samplers.minimize import Minimize

from ..arrays import Array

REJECTED = -1e300


@cache
def soften_edges() -> None:
    """From now on, a minimiser on a theory of ours sees a low step at such edges."""
    run = Minimize.run

    @wraps(run)
    def run_with_step(self: Any) -> Any:
        if any(hasattr(theory, "bounded") for theory in self.model.theory.values()):
            self.logp = _with_step(self.logp)
        return run(self)

    Minimize.run = run_with_step  # type: ignore[method-assign]


def _with_step(logp: Callable[[Array], float]) -> Callable[[Array], float]:
    """A rejected point is a little worse than the last good one, so it is never the result."""
    last = -np.inf

    def stepped(x: Array) -> float:
        nonlocal last
        if (value := logp(x)) < REJECTED:
            return last - 1
        last = value
        return value

    return stepped
