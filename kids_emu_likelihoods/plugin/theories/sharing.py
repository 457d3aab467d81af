"""Which of a run's parameters each theory gets.

Cobaya gives CLASS only those that no other component names. A likelihood on ω_b would then leave
the theory at its default, so here a theory gets every parameter that is cosmological.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from typing import Any

from cobaya.theories.classy import classy
from cobaya.theories.cosmo import BoltzmannBase

from ...cosmology import names
from ...cosmology.boltzmann import unread_by_class
from ...cosmology.parameters import ALIASES, equivalents
from ...errors import InputError
from ...inference import priors
from ..hooks import Assembly


def cosmological_inputs(
    assembly: Assembly, theory: Any, is_cosmological: Callable[[str], bool]
) -> set[str]:
    """List the input parameters that `theory` must have.

    Parameters
    ----------
    assembly
        The run, after Cobaya has shared out its parameters.
    theory
        A theory that takes CLASS's names, through its `translate_param`.
    is_cosmological
        Says, from a parameter's name in the run, whether the theory's results depend on it.
    """
    model, own = assembly.model, set(theory.input_params)
    inputs = set(model.input_params)
    if assembly.post:
        # The chain's derived parameters and nuisance parameters look like any other input.
        inputs -= assembly.post.stored
        own = inputs & inputs_of_chain(assembly)
        own |= set(theory.get_requirements()).intersection(model.input_params)
    wanted = own | set(filter(is_cosmological, inputs))
    # With `h: "lambda H0: H0 / 100"`, a likelihood's H0 reaches the theory already.
    defines = model.parameterization.input_dependencies
    through_another = {
        name
        for name in wanted - own
        for other in (*wanted, *theory.get_requirements())
        if theory.translate_param(other) in equivalents(theory.translate_param(name))
        if name in defines.get(other, ()) or other not in model.input_params
    }
    return wanted - through_another


def share_with_class(assembly: Assembly, theory: classy, known: Collection[str]) -> None:
    """Assign to `theory` the parameters whose CLASS name is `known`, and any that CLASS reads."""
    model = assembly.model
    ours = [one for one in model.likelihood.values() if hasattr(one, "join_run")]
    unknown = {name for name in model.input_params if theory.translate_param(name) not in known}
    unknown = unknown.difference(*(one.input_params for one in ours))
    unread = unread_inputs(assembly, theory) if unknown else set()

    def is_cosmological(name: str) -> bool:
        read = name in unknown and unread is not None and name not in unread
        return read or theory.translate_param(name) in known

    assembly.assign(theory, cosmological_inputs(assembly, theory, is_cosmological))


def unread_inputs(assembly: Assembly, theory: classy) -> set[str] | None:
    """Ask this build of CLASS which of the run's inputs it would not read, if it can say."""
    model = assembly.model
    inputs = model.parameterization.to_input(priors.reference(model))
    values = {theory.translate_param(n): inputs[n] for n in model.input_params}
    implied: Any = getattr(theory, "implied_settings", dict)()
    given = {name: value for name, value in values.items() if value == value}  # not stored ones
    unread = unread_by_class(theory.classy_module, {**implied, **theory.extra_args, **given})
    if unread is None:
        return None
    return {name for name in model.input_params if theory.translate_param(name) in unread}


def share_with_stock_theories(assembly: Assembly) -> None:
    """Give Cobaya's own `classy` every cosmological parameter, and refuse any no theory takes."""
    model = assembly.model
    for theory in model.theory.values():
        if type(theory) is classy:
            share_with_class(assembly, theory, names.OF_CLASS | names.OF_CMB_ALONE)
    codes = [one for one in model.theory.values() if isinstance(one, BoltzmannBase)]
    if assembly.post or len(codes) != 1 or hasattr(codes[0], "join_run"):
        return
    takers = [*model.theory.values(), *(c for c in model.components if hasattr(c, "join_run"))]
    taken = {name for one in takers for name in one.input_params}
    defines = model.parameterization.input_dependencies
    felt = taken.union(*(defines.get(name, ()) for name in taken))
    for name in model.input_params:
        meaning = aliases().get(name, name)
        if meaning in names.OF_CLASS | names.OF_OTHERS and name not in (*felt, *defines):
            raise InputError(
                f"{codes[0]} does not know {name}, so only a likelihood would see it. Give it "
                f"under the name that {codes[0]} uses, or rename it if it is not cosmological."
            )


@cache
def aliases() -> Mapping[str, str]:
    """Map the other names that Cobaya's users give parameters to CLASS's names."""
    return classy.get_defaults()["renames"] | ALIASES


def inputs_of_chain(assembly: Assembly) -> set[str]:
    """List the parameters that the Boltzmann theories of the chain in `post` had."""
    theories: Iterable[Any] = assembly.post.theories.values() if assembly.post else ()
    boltzmann = (given for given in theories if "extra_args" in given)
    return {name for given in boltzmann for name in given.get("input_params") or ()}
