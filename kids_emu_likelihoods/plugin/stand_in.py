"""The emulator that guides the sampler on a run with CLASS."""

from cobaya.model import Model

from ..analysis.runs import model_of, theory_options
from ..errors import InputError
from .theories.emulator import Emulator
from .theories.exact import CLASS


class StandIn(Emulator):
    """An emulator whose error cannot bias the result, as CLASS reweights its samples."""

    def require_fine_enough(self, model: Model) -> None:
        """Accept any error."""


def stand_in(model: Model) -> Model:
    """Build the run `model` with an emulator in place of CLASS, or say why there is none."""
    theories = list(model.theory.values())
    if len(theories) != 1 or not isinstance(theories[0], CLASS):
        raise InputError("Only kids_emu_likelihoods.CLASS, as the one theory, has an emulator.")
    given = theory_options(info := model.info())
    # The emulator must cover the whole prior, or the sampler could miss a part of the posterior.
    given["outside"] = "reject" if theories[0].outside == "reject" else "error"
    return model_of(info | {"theory": {"stand_in": given | {"external": StandIn}}})
