"""All that this package changes in Cobaya, or reads of its private state.

Each hook acts only on a run with one of our components, and `tests/test_cobaya_hooks.py` fails
when Cobaya no longer works as they assume.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Any

import numpy as np
import pandas as pd
from cobaya.collection import SampleCollection
from cobaya.log import LoggedError
from cobaya.model import Model
from cobaya.samplers.minimize import Minimize
from cobaya.theory import Theory
from cobaya.tools import resolve_packages_path

from ..arrays import Array
from ..errors import InputError

REJECTED = -1e300  # below this, the minimiser's ln(posterior) stands for −∞


@dataclass(frozen=True)
class Post:
    """What `cobaya post` knows of the chain that it works on, and hides from the model.

    Attributes
    ----------
    stored
        The derived parameters whose values are read from the chain.
    theories
        The options of the chain's own theories, by name.
    likelihoods
        The options of the likelihoods that keep their χ² from the chain, by name.
    replaced
        The chain's own options for each likelihood that is added again, by name.
    redefined
        The parameters that the user lists under `add`.
    """

    stored: frozenset[str]
    theories: Mapping[str, Any]
    likelihoods: Mapping[str, Any]
    replaced: Mapping[str, Any]
    redefined: frozenset[str]


@dataclass
class Assembly:
    """A Cobaya model whose components exist, and are about to be given their parameters.

    A component may add to `then` what it has to do once Cobaya has shared those out, and to
    `withheld` the parameters that Cobaya must not offer to any theory.
    """

    model: Model
    post: Post | None
    then: list[Callable[[], None]] = field(default_factory=list)
    withheld: set[str] = field(default_factory=set)

    def assign(self, theory: Theory, names: Iterable[str]) -> None:
        """Make `names` the input parameters of `theory`, whatever Cobaya had chosen."""
        names = set(names)
        theory.input_params = [name for name in self.model.input_params if name in names]
        self.model._unassigned_input -= names
        self.record(theory, input_params=theory.input_params)

    def record(self, component: Theory, **options: Any) -> None:
        """Add to the component's options in the run's `updated.yaml`."""
        self.model._updated_info[component.get_kind()][component.get_name()].update(options)


@cache
def install(*steps: Callable[[Assembly], None]) -> None:
    """Wrap Cobaya's assignment of parameters and its minimiser, once.

    Cobaya shares out parameters with no word to the components, and takes from a theory each
    one that a likelihood names. So each of ours gets a call of `join_run` at that moment.
    The `steps` then act on the whole run, also where only the chain in `post` has one of ours.
    """
    assign_params, minimise = Model._assign_params, Minimize.run

    @wraps(assign_params)
    def assign_with_ours(model: Model, likelihoods: Any, theories: Any, stored: Any) -> None:
        ours = [one for one in reversed(model.components) if hasattr(one, "join_run")]
        assembly = Assembly(model, _post(model, stored))
        kept = assembly.post.likelihoods if assembly.post else {}
        if not (ours or any(is_ours(*entry) for entry in kept.items())):
            assign_params(model, likelihoods, theories, stored)
            return
        try:
            for component in ours:
                component.join_run(assembly)
            assign_params(model, likelihoods, theories, {*(stored or ()), *assembly.withheld})
            for step in steps:
                step(assembly)
            for finish in assembly.then:
                finish()
        except InputError as error:
            raise LoggedError(model.log, "%s", str(error)) from None

    @wraps(minimise)
    def minimise_with_step(sampler: Any) -> Any:
        if any(hasattr(theory, "bounded") for theory in sampler.model.theory.values()):
            sampler.logp = _with_step(sampler.logp)
        return minimise(sampler)

    Model._assign_params = assign_with_ours  # type: ignore[method-assign, assignment]
    Minimize.run = minimise_with_step  # type: ignore[method-assign, assignment]


def is_ours(name: str, options: Mapping[str, Any]) -> bool:
    """Say whether the component with this name and these options is of this package."""
    return str(options.get("class") or name).startswith("kids_emu_likelihoods.")


def packages_path() -> str | None:
    """Find the packages path of the run whose defaults Cobaya is filling in."""
    for module, function in (("cobaya.post", "post"), ("cobaya.input", "update_info")):
        info = _locals_of(module, function).get("info", {})
        if path := (info.get("post") or {}).get("packages_path") or info.get("packages_path"):
            return str(path)
    return resolve_packages_path()


def options_being_installed() -> list[dict[str, Any]]:
    """Find the options, in each run, of the likelihood that `cobaya-install` is installing."""
    known = _locals_of("cobaya.install", "install")
    name, runs = known.get("component"), known.get("infos", [])
    blocks = [run.get("likelihood") for run in runs if isinstance(run, Mapping)]
    return [dict(b[name] or {}) for b in blocks if isinstance(b, Mapping) and name in b]


def parameter_functions(model: Model) -> tuple[dict[str, Any], dict[str, Any]]:
    """List the functions that define a run's inputs, and those of its derived parameters.

    Each of the two dicts maps a parameter to its function and the names of its arguments, in an
    order in which the functions can be called.
    """
    known = model.parameterization
    inputs, derived = (
        {name: (function, list(arguments)) for name, (function, arguments, _) in some.items()}
        for some in (known._wrapped_input_funcs, known._wrapped_derived_funcs)
    )
    return inputs, derived


def loglike_of(model: Model, likelihoods: Iterable[Any], x: Array, output: str = "") -> float:
    """Sum ln L over some `likelihoods` of a Cobaya model, and run only what they depend on.

    `x` holds the sampled parameters, in Cobaya's order. If `output` names a parameter that one of
    those components derives, its value is returned in place of ln L. A rejected point gives −∞.
    """
    chosen = set(likelihoods)
    needed = chosen.union(*(model._dependencies[one] for one in chosen))
    inputs, total = model.parameterization.to_input(x), 0.0
    outputs: dict[str, float] = {}
    model.provider.set_current_input_params(inputs)
    for one, others in zip(model._component_order, model._params_of_dependencies, strict=True):
        if one in needed:
            params = {name: inputs[name] for name in one.input_params}
            if not one.check_cache_and_compute(params, [inputs[name] for name in others], True):
                return -np.inf
            total += one.current_logp if one in chosen else 0
            outputs |= one.current_derived
    return outputs.get(output, np.nan) if output else total


def last_params(component: Theory) -> dict[str, float]:
    """Give the parameters at which a component was last evaluated, or none before that."""
    return component._states[0]["params"] if component._states else {}


def collection_of(model: Model, table: Array) -> SampleCollection:
    """Make Cobaya's collection from all the rows of a chain. Adding each would take seconds."""
    collection = SampleCollection(model, sample_type="nested")
    collection._data = pd.DataFrame(table, columns=collection.columns)
    return collection


@contextmanager
def standing_at(theory: Theory, state: dict[str, Any]) -> Iterator[None]:
    """Make `state` the current one of a theory that has computed nothing yet, for a while."""
    theory._current_state = {"params": {}, "derived": None} | state
    try:
        yield
    finally:
        del theory._current_state


def _post(model: Model, stored: Iterable[str] | None) -> Post | None:
    if stored is None or not (known := _locals_of("cobaya.post", "post")):
        return None
    likelihoods = known["out_combined"]["likelihood"]
    kept = {name: given for name, given in likelihoods.items() if name not in model.likelihood}
    chain = known["info_in"]
    replaced = {n: given for n, given in chain["likelihood"].items() if n in model.likelihood}
    theories, redefined = chain.get("theory") or {}, frozenset(known["orig_params"])
    return Post(frozenset(stored), theories, kept, replaced, redefined)


def _locals_of(module: str, function: str) -> Mapping[str, Any]:
    """The variables of a function of Cobaya's that is running now, if it is."""
    frame = inspect.currentframe()
    while frame and (frame.f_globals.get("__name__"), frame.f_code.co_name) != (module, function):
        frame = frame.f_back
    return frame.f_locals if frame else {}


def _with_step(logp: Callable[[Array], float]) -> Callable[[Array], float]:
    """Make a rejected point a little worse than the last good one, so it is never the result.

    The minimiser is told of the prior's box only. Beyond an edge of `bounds` it would meet
    −10³⁰⁸, which wrecks the quadratic model that it keeps of the posterior.
    """
    last = -np.inf

    def stepped(x: Array) -> float:
        nonlocal last
        if (value := logp(x)) < REJECTED:
            return last - 1
        last = value
        return value

    return stepped
