"""Whether the end of a trained range cuts a posterior that the user's prior leaves open."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..arrays import Array, vector
from ..compiled.functions import Compiled
from ..cosmology.background import DEFAULTS
from ..cosmology.parameters import AMPLITUDES, equivalents, fixed
from ..emulation.evaluator import Evaluator
from ..emulation.physics import Physics, within
from ..emulation.trained_files import load_emulator
from ..inference.parameters import Parameters

if TYPE_CHECKING:
    from cobaya.model import Model

STEP = 0.3  # from a sample, in standard deviations of the posterior
STEPS = 20_000
# The share of steps that cross an edge 2.7σ from a Gaussian's centre, at 3% of its peak. One
# further out moves the mean by under 0.01σ, and stays clear of the 95% contours.
MOST_CROSSING = 0.002
ROUNDING = 1e-6
SIGNS = {"below": -1, "above": 1}
REMEDY = (
    "Run with `outside: class`, or on CLASS without `outside: reject`, or train an emulator on "
    "wider ranges. If such a limit is meant as a prior, put it in the prior or in `bounds`."
)


class Cut(NamedTuple):
    """The end of a trained range, with the limited quantity's `values` at each sample."""

    name: str  # CLASS's
    side: str  # "below" or "above", where the posterior is missing
    limit: float
    values: Array

    def __str__(self) -> str:
        return f"{self.side} {self.name} = {self.limit:g}"

    @property
    def share_near(self) -> float:
        """The share of the samples that lie within 0.1σ of the limit."""
        return float(np.mean(np.abs(self.values - self.limit) < 0.1 * self.values.std()))


def described(cuts: Sequence[Cut]) -> str:
    """Return a sentence that names `cuts`, and the remedy."""
    return f"The trained ranges cut off the posterior {' and '.join(map(str, cuts))}. {REMEDY}"


def find_cuts(model: "Model", points: Array) -> list[Cut]:
    """Find the ends of trained ranges at which a posterior is cut off.

    Short random steps are taken from the samples. An edge cuts the posterior if enough of them
    cross it to where the priors and `bounds` would allow them. No theory is run.

    Parameters
    ----------
    model
        The run's Cobaya model.
    points
        Equally weighted samples, of shape (samples, sampled parameters).
    """
    random = np.random.default_rng(0)
    origins, first, second = random.integers(len(points), size=(3, STEPS))
    # The difference of two samples follows the posterior's correlations.
    stepped = points[origins] + STEP / 2**0.5 * (points[first] - points[second])
    low, high = model.prior.bounds().T
    allowed = ((low < stepped) & (stepped < high)).all(axis=1)
    cuts = []
    for theory, evaluator in _limited_theories(model):
        assert evaluator.emulator
        physics = evaluator.emulator.physics
        values, in_prior = _quantities(model, theory, evaluator, np.r_[points, stepped[allowed]])
        here = {name: column[: len(points)] for name, column in values.items()}
        there = {name: column[len(points) :] for name, column in values.items()}
        in_prior = in_prior[len(points) :]
        crossings = _crossings(physics, there, in_prior, {n: x.std() for n, x in here.items()})
        cuts += [
            Cut(name, side, limit, here[name])
            for (name, side, limit), count in sorted(crossings.items())
            if count > MOST_CROSSING * STEPS
        ]
    return cuts


def _limited_theories(model: "Model") -> Iterator[tuple[Any, Evaluator]]:
    """Each theory that gives zero posterior beyond its trained ranges, and its emulator."""
    for theory in model.theory.values():
        if evaluator := getattr(theory, "evaluator", None):
            # `outside: error` rejects too, in the far tails of a Gaussian prior.
            if evaluator.emulator and theory.outside != "class":
                yield theory, evaluator
        elif getattr(theory, "outside", None) == "reject":
            yield theory, _stand_in(theory, model)


def _stand_in(theory: Any, model: "Model") -> Evaluator:
    """For CLASS, an emulator that is near enough to say where a point lies in the ranges."""
    physics = load_emulator(theory.physics).physics
    given = theory.settings(model)
    settings: dict[str, Any] = {}
    sources = given | fixed(given), physics.defaults, DEFAULTS
    for name, box in next(iter(physics.regions.values())).items():
        found = ({n: source[n] for n in equivalents(name) if n in source} for source in sources)
        settings |= next(filter(None, found), {name: sum(box) / 2})
    return Evaluator(settings, theory.physics, {}, power=True)


def _quantities(
    model: "Model", theory: Any, evaluator: Evaluator, points: Array
) -> tuple[dict[str, Array], np.ndarray]:
    """At each point, what the ranges limit, and whether external priors and `bounds` allow it."""
    assert evaluator.emulator
    names, parameters = sorted({*evaluator.emulator.physics.hull, *AMPLITUDES}), Parameters(model)

    def quantities(x: Array) -> Array:
        inputs = parameters.inputs(x)
        given = theory.translated({name: inputs[name] for name in theory.input_params})
        values = evaluator.evaluate(given)[0].values
        bounds = {name: limits for name, limits in theory.bounded.items() if name in values}
        allowed = within(bounds, values) & (parameters.ln_external(inputs) > -np.inf)
        return vector(allowed, *(values[name] for name in names))

    allowed, *columns = Compiled(quantities).batch(points).T
    return dict(zip(names, columns, strict=True)), allowed > 0


def _crossings(
    physics: Physics, values: Mapping[str, Array], counted: np.ndarray, widths: Mapping[str, float]
) -> Counter[tuple[str, str, float]]:
    """How many points lie beyond each edge. One counts for the worst edge of its nearest region."""
    boxes = [{**box, **physics.bounds} for box in physics.regions.values()]
    edges = [[(n, *edge) for n in box for edge in zip(SIGNS, box[n], strict=True)] for box in boxes]
    beyond = np.array(  # by region, edge and point, in σ
        [
            [SIGNS[side] * (values[n] - end) / (widths[n] + ROUNDING) for n, side, end in region]
            for region in edges
        ]
    )
    beyond = np.nan_to_num(beyond)[..., counted]
    nearest, worst = beyond.max(axis=1).argmin(axis=0), beyond.argmax(axis=1)
    outside = np.flatnonzero(beyond.max(axis=1).min(axis=0) > ROUNDING)
    return Counter(edges[nearest[i]][worst[nearest[i], i]] for i in outside)
