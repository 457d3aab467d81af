"""From a shear likelihood's options to its model of alignments, and that model's parameters."""

import re
from collections.abc import Mapping
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

from cobaya.yaml import yaml_load_file

from ...errors import InputError
from ...lensing.alignments import NLA, TATT, Alignments, MassDependent, PerBin
from ...lensing.alignments.nla import PIVOT
from ...support import options

# The options that each model uses.
OPTIONS = {
    "NLA": ["IA_pivot"],
    "NLA-M": ["red_fractions", "log10_masses"],
    "per_bin": [],
    "TATT": ["IA_pivot"],
}
PARAMETER = re.compile(r"\w+_(IA\d*|uIA\d+|b_TA|log10M\d+)")  # of any model


class AlignmentChoice:
    """The model of alignments that a likelihood's options choose.

    Parameters
    ----------
    given
        The likelihood's options.
    published
        The survey's own values, for options that `given` leaves empty.
    prefix, bins
        The survey's prefix, and its number of redshift bins.

    Attributes
    ----------
    name, model
        The model's name in the options, and the model.
    masses
        Each bin's log10 of the halo mass, for NLA-M.
    """

    def __init__(
        self, given: Mapping[str, Any], published: Mapping[str, Any], prefix: str, bins: int
    ) -> None:
        self.name = options.choice("alignments", given["alignments"], OPTIONS)
        self._prefix, self._bins = prefix, bins
        stated = {o: given[o] for some in OPTIONS.values() for o in some if given[o] is not None}
        if unused := [option for option in stated if option not in OPTIONS[self.name]]:
            users = " or ".join(name for name, some in OPTIONS.items() if unused[0] in some)
            raise InputError(
                f"`alignments: {self.name}` does not use `{unused[0]}`. Remove it, or choose "
                f"{users}."
            )
        self.model = self._model({"IA_pivot": PIVOT, **published, **stated})

    def _model(self, settings: Mapping[str, Any]) -> Alignments:
        if self.name == "per_bin":
            return PerBin(self._prefix, self._bins)
        if self.name != "NLA-M":
            pivot = options.number("IA_pivot", settings["IA_pivot"], 0, 5)
            return (NLA if self.name == "NLA" else TATT)(self._prefix, pivot)
        if missing := [option for option in OPTIONS["NLA-M"] if option not in settings]:
            raise InputError(
                f"`alignments: NLA-M` needs `{'` and `'.join(missing)}` for this survey. Give each "
                f"of its {self._bins} bins' share of red galaxies, and their haloes' mean "
                "log10(M) in solar masses / h."
            )
        fractions = options.per_bin("red_fractions", settings["red_fractions"], self._bins, 0, 1)
        self.masses = options.per_bin("log10_masses", settings["log10_masses"], self._bins, 9, 16)
        return MassDependent(self._prefix, self._bins, tuple(fractions.tolist()))

    def params(self, own: Mapping[str, Any]) -> dict[str, Any]:
        """Put the model's parameters in place of those of another, in a survey's `own` params.

        The survey's priors stay wherever a parameter means the same in both models.
        """
        usual = self._usual_params()
        if (self.name == "NLA-M") != (f"{self._prefix}_beta_IA" in own):
            return usual | {n: entry for n, entry in own.items() if not PARAMETER.fullmatch(n)}
        if self.name == "NLA-M":
            return dict(own)
        unused = set(filter(PARAMETER.fullmatch, own)).difference(self.model.parameters)
        return usual | {name: entry for name, entry in own.items() if name not in unused}

    def _usual_params(self) -> dict[str, Any]:
        params = {}
        for pattern, entry in _priors()[self.name].items():
            for i in range(self._bins if "#" in pattern else 1):
                name, latex = (text.replace("#", str(i + 1)) for text in (pattern, entry["latex"]))
                fixed = {} if "prior" in entry else {"value": float(self.masses[i])}
                params[f"{self._prefix}_{name}"] = deepcopy(entry) | fixed | {"latex": latex}
        return params


@cache
def _priors() -> Any:
    return yaml_load_file(str(Path(__file__).with_suffix(".yaml")))
