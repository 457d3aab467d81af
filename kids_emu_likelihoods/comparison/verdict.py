"""The result of a comparison, whether it passes, and its table."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..analysis.edges import Cut, described
from ..support.estimates import Estimate
from .estimators import Difference, Overlap

LARGEST_SHIFT = 0.03
LARGEST_KL = 0.005
LEAST_FRACTION = 0.99
MOST_REJECTED = 0.02
# Between two chains, a shift within this many Monte Carlo errors is no sign of a difference.
NOISE = 4
FEWEST_EFFECTIVE = 20


@dataclass(frozen=True)
class Comparison:
    """An emulator's posterior against a reference's. `method` is "reweighting" or "chains"."""

    method: str
    emulator: str
    reference: str
    samples: int  # at which both posteriors are known
    rejected: int  # by one theory alone, and left out
    params: list[str]
    difference: Difference
    overlap: Overlap
    ln_bayes_factor: Estimate  # the emulator's evidence over the reference's
    ln_evidence: Estimate | None  # the emulator's
    seconds: tuple[float, float | None]  # for one evaluation of each
    cuts: Sequence[Cut]  # the ends of trained ranges that cut off either posterior
    files: Sequence[Path] = ()  # where it was written

    @property
    def at_edges(self) -> dict[str, float]:
        """For each quantity in which the posterior is cut, the share of samples within 0.1σ."""
        return {
            name: sum(cut.share_near for cut in self.cuts if cut.name == name)
            for name, *_ in self.cuts
        }

    @property
    def too_few(self) -> bool:
        """Whether reweighting leaves too few effective samples to measure anything."""
        effective = self.overlap.effective_fraction.value * self.samples
        return self.method == "reweighting" and effective < min(FEWEST_EFFECTIVE, self.samples / 2)

    @property
    def failures(self) -> list[str]:
        """A description of each target that the emulator misses."""
        fraction, kl = self.overlap.effective_fraction.value, self.overlap.kl_divergence.value
        cut = [described(self.cuts).removesuffix(".")] if self.cuts else []
        if self.too_few:
            return [
                f"the weights leave {fraction * self.samples:.1f} effective samples of "
                f"{self.samples}, too few to say by how much. `--full` runs a chain on CLASS",
                *cut,
            ]
        found = [
            f"{name} moves by {shift:+.3f}σ"
            for name, shift, error in zip(self.params, *self.difference.shift, strict=True)
            if abs(shift) > max(LARGEST_SHIFT, NOISE * error * (self.method == "chains"))
        ]
        if kl > LARGEST_KL:
            found.append(f"the KL divergence is above {LARGEST_KL}")
        if fraction < LEAST_FRACTION:
            found.append(f"the effective fraction is below {LEAST_FRACTION:.0%}")
        if self.rejected > MOST_REJECTED * (self.samples + self.rejected):
            found.append(f"one theory rejects over {MOST_REJECTED:.0%} of the other's samples")
        return found + cut

    @property
    def passed(self) -> bool:
        """Whether the emulator meets every target."""
        return not self.failures

    @property
    def speed_up(self) -> float | None:
        """The reference's time for one evaluation over the emulator's, if it was measured."""
        return self.seconds[1] and self.seconds[1] / self.seconds[0]

    @property
    def ln_reference_evidence(self) -> Estimate | None:
        """The reference's log evidence: the emulator's, less the log Bayes factor."""
        if self.ln_evidence is None:
            return None
        (ln_z, error), (ln_factor, factor_error) = self.ln_evidence, self.ln_bayes_factor
        return Estimate(ln_z - ln_factor, math.hypot(error, factor_error))

    def _rows(self) -> list[tuple[str, Estimate, Estimate, float]]:
        shifts, ratios = (map(Estimate, *each) for each in self.difference)
        return list(zip(self.params, shifts, ratios, self.difference.gelman_rubin, strict=True))

    def as_json(self) -> str:
        """Give the comparison as JSON text, with null for a figure that is not finite."""
        plain = ("passed", "failures", "method", "emulator", "reference", "samples", "rejected")
        evidence = ("ln_bayes_factor", "ln_evidence", "ln_reference_evidence")
        content = {name: getattr(self, name) for name in (*plain, *evidence, "speed_up")}
        content |= {name: getattr(self.overlap, name) for name in Overlap._fields[:3]}
        content["seconds"] = dict(zip(("emulator", "reference"), self.seconds, strict=True))
        content["at_edges"] = self.at_edges
        content["params"] = {
            name: {"shift": shift, "width_ratio": ratio, "gelman_rubin": r}
            for name, shift, ratio, r in self._rows()
        }
        return json.dumps(_plain(content), indent=1, allow_nan=False) + "\n"

    def __str__(self) -> str:
        width = max(map(len, [*self.params, "parameter"]))
        how = "reweighting" if self.method == "reweighting" else "two chains, and densities at"
        lines = [
            f"{self.emulator} against {self.reference}, by {how} {self.samples} samples\n",
            f"{'parameter':{width}}{'shift / σ':>20}{'width ratio':>20}{'R − 1':>10}",
            *(
                f"{name:{width}}{_words(shift, '+.4f'):>20}{_words(ratio):>20}{r - 1:10.0e}"
                for name, shift, ratio, r in self._rows()
            ),
            "",
        ]
        edges = ", ".join(f"{name} ({share:.1%})" for name, share in self.at_edges.items())
        rows = {
            "spread of Δχ²": _words(self.overlap.chi2_spread),
            "effective fraction": _words(self.overlap.effective_fraction, ".5f"),
            "KL divergence": _words(self.overlap.kl_divergence, ".1e"),
            "ln evidence, emulator": _words(self.ln_evidence, ".2f"),
            "ln evidence, reference": _words(self.ln_reference_evidence, ".2f"),
            "ln Bayes factor": _words(self.ln_bayes_factor, "+.4f"),
            "speed-up": f"{self.speed_up:,.0f}×" if self.speed_up else "not measured",
            "samples left out": f"{self.rejected}, which one theory rejects",
            "cut by a trained range": edges or "no",
        }
        if not self.rejected:
            del rows["samples left out"]
        lines += [f"{name:24}{words}" for name, words in rows.items()]
        return "\n".join([*lines, "", self._verdict()])

    def _verdict(self) -> str:
        if self.failures:
            return f"FAILED: {'; '.join(self.failures)}."
        noise = f" or {NOISE} Monte Carlo errors" if self.method == "chains" else ""
        return (
            f"PASSED: shifts ≤ {LARGEST_SHIFT}σ{noise}, KL ≤ {LARGEST_KL}, "
            f"effective fraction ≥ {LEAST_FRACTION:.0%}."
        )


def _words(estimate: Estimate | None, form: str = ".4f") -> str:
    if estimate is None:
        return "not measured"
    return f"{estimate.value:{form}} ± {estimate.error:{form.lstrip('+')}}"


def _plain(value: Any) -> Any:
    if isinstance(value, Estimate):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
