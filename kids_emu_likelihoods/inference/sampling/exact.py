"""Samples of a costly posterior, from those of a cheap one that is close to it."""

import numpy as np
from scipy.special import softmax

from ...support.estimates import Estimate
from . import weights
from .points import NotSampled, Points, Problem, Samples

MOST_RUNS = 3  # for each effective sample
FEWEST_RUNS = 50  # after which the weights can be judged


def corrected(
    cheap: Samples, exact: Problem, effective: int, random: np.random.Generator
) -> Samples:
    """Evaluate `exact` at as few of the `cheap` samples as give `effective` samples of it.

    The samples are first thinned to nearly equal weights, so that each costly run counts. `cheap`
    must have `MOST_RUNS` times as many effective samples, and the same prior.
    """
    ln_cheap = weights.thinned(np.log(cheap.weights), 1.5, random.uniform(size=len(cheap.weights)))
    chosen, ln_cheap = cheap.points[ln_cheap > -np.inf], ln_cheap[ln_cheap > -np.inf]
    parts, done, fewest = [], 0, 0.0
    while fewest < effective:
        if done == len(chosen) or done > max(MOST_RUNS * fewest, FEWEST_RUNS):
            raise NotSampled(
                f"The emulator is too far from CLASS to guide it: {done} runs gave {fewest:.0f} "
                "effective samples. Train an emulator for this run with `kids-emu train`, and "
                "give its file as `physics`."
            )
        exact.report("CLASS", fewest / effective)
        count = int(np.clip(effective - fewest, 10, FEWEST_RUNS))
        parts.append(exact.evaluate(chosen.units[done : done + count]))
        points, done = Points.joined(parts), min(done + count, len(chosen))
        ln_ratios = points.ln_likelihood - chosen.ln_likelihood[:done]
        ln_weights = ln_cheap[:done] + ln_ratios
        points, ln_kept = points[ln_weights > -np.inf], ln_weights[ln_weights > -np.inf]
        fewest = weights.fewest_effective(ln_kept, points.values) if len(points) > 1 else 0

    if (tail := weights.tail_index(ln_kept)) > weights.LARGEST_TAIL_INDEX:
        raise NotSampled(
            f"The weights of CLASS over the emulator have a tail of index {tail:.2f}. Train an "
            "emulator for this run with `kids-emu train`, and give its file as `physics`."
        )
    # The evidence changes by the mean of CLASS's likelihood over the emulator's.
    shares, ratios = softmax(ln_cheap[:done]), np.exp(ln_ratios - ln_ratios.max())
    change = ln_ratios.max() + np.log(shares @ ratios)
    error = np.linalg.norm(shares * (ratios / (shares @ ratios) - 1))
    ln_evidence = Estimate(
        cheap.ln_evidence.value + change, np.hypot(cheap.ln_evidence.error, error)
    )
    figures = cheap.diagnostics | {"CLASS_runs": done}
    return Samples(
        points, len(points) * softmax(ln_kept), fewest, ln_evidence, cheap.method, figures
    )
