"""The emulator that gives likelihoods their compressed predictions directly."""

from typing import Any

from ...emulation.trained_files import trained_file
from ...errors import InputError
from ...inference.compression.problem import Compressible
from ...inference.compression.surrogate import Surrogate, SurrogateLikelihood
from ...inference.space import RunSpace
from . import surrogates
from .emulator import Emulator

# A surrogate that training left with a larger rms error in χ² than this is not used.
TOLERANCE = 0.1


class MopedEmulator(Emulator):
    r"""The emulator, with a GP of each likelihood's compressed data \cite{Mootoovaloo:2020ott}."""

    _has_surrogates = True

    def compress(
        self, likelihood: Any, model: Compressible, space: RunSpace
    ) -> SurrogateLikelihood | None:
        """Give `model` a surrogate from the trained file, the cache or new training.

        The result is `None`, and the likelihood stays uncompressed, if a surrogate that is not
        from the file has an rms error in χ² above `TOLERANCE`, unless `compression` is `moped`.
        """
        plain = self.compression == "moped"
        surrogate = None if plain else self._from_file(likelihood, model, space)
        if surrogate is None:
            context = (self.checksum, self.bounded, self.evaluator.settings)
            surrogate = surrogates.cached(model, space, plain=plain, context=context, log=self.log)
            if not (plain or surrogate.rms_error <= TOLERANCE):
                self.mpi_warning(
                    "%s takes the full path: its surrogate's χ² is off by %.2g (rms).",
                    *(likelihood, surrogate.rms_error),
                )
                return None
        emulated = SurrogateLikelihood(surrogate, model, variance=self.variance)
        if self.variance and not emulated.knows_variance:
            raise InputError(
                "`variance: true` needs a GP of MOPED coefficients, and the file has none."
            )
        self.mpi_info(
            "%s is emulated, with an rms error in χ² of %.2g.", likelihood, surrogate.rms_error
        )
        return emulated

    def _from_file(self, likelihood: Any, model: Compressible, space: RunSpace) -> Surrogate | None:
        stored = surrogates.stored_in(trained_file(self.physics)) if self.physics else {}
        found = stored.get(model.key)
        if (
            found
            and self.evaluator.emulator
            and surrogates.serves(found, model, space, likelihood.input_params)
        ):
            if found.rms_error > TOLERANCE and self.compression != "file":
                raise InputError(
                    f"The surrogate of {likelihood} in {self.physics} is off by "
                    f"{found.rms_error:.2g} in χ² (rms). Train it on more points, or accept "
                    "that with `compression: file`."
                )
            return found
        if self.compression == "file":
            raise InputError(
                f"`compression: file` needs a trained file with a surrogate of {likelihood} as "
                "this run has it. Train one with `kids-emu train`, or remove that option."
            )
        if stored:
            self.mpi_info(
                "%s has no surrogate for %s as this run has it.", self.physics, likelihood
            )
        return None
