"""Whether a posterior comes close to the end of an emulator's trained ranges."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

NEAR = 0.1  # in standard deviations of the posterior


def shares_at_edges(model: Any, points: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """For each input of the emulator, the share of `points` near an edge or beyond it, if any."""
    found: Counter[str] = Counter()
    for theory in model.theory.values():
        if not (emulator := hasattr(theory, "evaluator") and theory.evaluator.emulator):
            continue
        physics, rows = emulator.physics, []
        names = {*physics.hull, *(name for box in physics.regions.values() for name in box)}
        for point in points:
            if model.logposterior(point).logpost > -np.inf:
                rows.append({name: float(theory.get_param(name)) for name in names})
        for name in sorted(names):
            step = NEAR * np.std([row[name] for row in rows])
            found[name] = sum(
                not all(physics.covers(row | {name: row[name] + s}) for s in (-step, step))
                for row in rows
                if step > 1e-12
            )
    return {name: count / len(points) for name, count in found.items() if count}
