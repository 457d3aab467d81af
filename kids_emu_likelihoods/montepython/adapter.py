"""One of our likelihoods, as MontePython's."""

import re
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from cobaya.input import update_info
from cobaya.parameterization import is_derived_param

from .. import LIKELIHOODS
from ..errors import InputError
from ..plugin.theories.base import require_prefixed
from .bbn import locate_table
from .checkout import PREFIX
from .cosmo import Cosmo
from .refusals import starting_up


class Adapter:
    """A mixin that presents one of this package's Cobaya likelihoods to MontePython.

    It goes before MontePython's `Likelihood` among the bases of a class such as `kids_emu_KV450`,
    whose name chooses the likelihood. MontePython supplies the arguments: the path of the `.data`
    file, its `Data` object and its command line.
    """

    name: str
    dictionary: dict[str, Any]

    def __init__(self, path: str, data: Any, command_line: Namespace) -> None:
        super().__init__(path, data, command_line)  # type: ignore[call-arg]
        self.component = f"kids_emu_likelihoods.{self.name.removeprefix(PREFIX)}"
        self.options = self.dictionary | vars(getattr(data, self.name))
        self.applies_priors = self.options.pop("priors", True)
        with starting_up(data):
            if not isinstance(self.applies_priors, bool):
                raise InputError(f"{self.name}.priors must be True or False, without quotes.")
            info: Any = update_info({"likelihood": {self.component: dict(self.options)}})
            # Cobaya adds a derived χ² for each `type` of likelihood.
            params = info.get("params") or {}
            self.defaults = {n: entry for n, entry in params.items() if not is_derived_param(entry)}
            given = data.get_mcmc_parameters(["nuisance"])
            if missing := [name for name in self.defaults if name not in given]:
                raise InputError(
                    f"{self.name} needs {', '.join(missing)}. Add each to `data.parameters` as "
                    "a nuisance parameter, fixed or varying."
                )
        prefixes = tuple(name.split("_")[0] + "_" for name in self.defaults)
        self.nuisance = self.use_nuisance = [name for name in given if name.startswith(prefixes)]
        attach()

    def loglkl(self, cosmo: Cosmo, data: Any) -> float:
        """Return ln L at the point that `cosmo` last computed, with any Gaussian priors."""
        return cosmo.loglike(self.component)


def attach() -> None:
    """Make the running MontePython ask this package for its `cosmo`.

    It has no hook for a theory, but it makes its own after its conf file and its likelihoods.
    """
    module: Any = sys.modules.get("initialise") or sys.modules["montepython.initialise"]
    stock = module.recover_cosmological_module
    module.recover_cosmological_module = partial(_recover, getattr(stock, "args", [stock])[0])
    # It also builds its argument parser anew at every step, which takes most of the step.
    module.parser_mp.create_parser = cache(module.parser_mp.create_parser)


def _recover(stock: Callable[[Any], Any], data: Any) -> Any:
    with starting_up(data):
        if not (ours := [one for one in data.lkl.values() if isinstance(one, Adapter)]):
            cosmo = stock(data)
            locate_table(data.cosmo_arguments, data.path["cosmo"])
            data.custom_bbn_file = True  # or MontePython would rewrite the path
            return cosmo
        _require_spelt_right(Path(data.param), data.experiments)
        used = {name for one in data.lkl.values() for name in getattr(one, "use_nuisance", ())}
        require_prefixed(set(data.get_mcmc_parameters(["nuisance"])) - used)
        return Cosmo(data, ours, partial(stock, data))


def _require_spelt_right(file: Path, experiments: list[str]) -> None:
    """MontePython passes over a line that it does not know."""
    known = ["data.kids_emu", *(PREFIX + name for name in LIKELIHOODS)]
    text = file.read_text(encoding="utf-8")
    for name in re.findall(r"(?m)^\s*(\w+)\.", text):
        if PREFIX + name in experiments and name not in experiments:
            raise InputError(f"{file} sets an option of {name}. Write {PREFIX}{name}.")
    for name in re.findall(r"(?im)^\s*((?:data\.)?kids_?emu\w*)", text):
        if name not in known:
            raise InputError(f"{file} sets {name}, which is none of {', '.join(known)}.")
