"""The two ways to compare: by reweighting an emulator's chain, and between two chains."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from getdist import MCSamples
from scipy.special import softmax

from ..analysis.chains import SUFFIXES, Chain
from ..analysis.plots import overlay, posterior_figure, report_files, save, shown_params
from ..analysis.runs import is_emulated, model_of, read_yaml, theory_name, theory_options
from ..arrays import Array
from ..errors import InputError
from ..inference.density import Density
from ..inference.sampling.target import Target
from ..support import options
from ..support.estimates import Estimate
from ..support.files import write_text
from ..support.runner import communicator, job_options
from . import estimators
from .estimators import Sample
from .evaluation import evaluate, evaluate_in_jobs
from .verdict import Comparison

SAMPLES = (20, 100_000)
EVIDENCE_SAMPLES = 6000


def compare(
    run: str | Path,
    *,
    samples: int = 300,
    full: bool = False,
    output: str | Path | None = None,
    force: bool = False,
    params: Sequence[str] | None = None,
    burn_in: float | None = None,
    **running: Any,
) -> Comparison | None:
    """Compare the chain of the yaml file `run`, which is run if need be, with CLASS.

    `run` may also be the prefix of a chain.

    CLASS reweights `samples` of its points, or with `full` runs a chain of its own. The
    result is also written to `output` + ".json" and ".png". `running` may give `workers` and
    `timeout`. Under MPI, only the first rank returns the result.
    """
    if str(run).endswith(SUFFIXES) or Path(f"{run}.updated.yaml").is_file():
        existing = Chain.open(run)
        info: dict[str, Any] = existing.info | {
            "output": str(existing.prefix),
            "sampler": existing.sampler,
        }
    else:
        info = read_yaml(Path(run))
    if not is_emulated(info):
        raise InputError(
            f"{run} has no emulator to check, as its only theory. Make that "
            "kids_emu_likelihoods.Emulator or MopedEmulator, or give two chains to compare."
        )
    prefix = Chain.prefix_of(info, Path(run))
    exact_prefix = prefix.with_name(f"{prefix.name}_class")
    samples, running = options.integer("samples", samples, *SAMPLES), job_options(**running)
    files = report_files(
        output or f"{exact_prefix if full else prefix}.compare",
        "compare",
        ("json", "png"),
        force=force,
    )
    exact = info | {"theory": {"kids_emu_likelihoods.CLASS": theory_options(info)}}
    model_of(exact)  # so that a missing classy is found before the chain is run

    chain = _long_enough(Chain.finished(info, prefix, burn_in))
    shown = shown_params(chain, params)
    if full:
        if "mcmc" in info["sampler"] and (covmat := chain.file("covmat")).exists():
            exact["sampler"] = {"mcmc": (info["sampler"]["mcmc"] or {}) | {"covmat": str(covmat)}}
        reference = _long_enough(Chain.finished(exact, exact_prefix, burn_in))
        return _written(
            _between(chain, reference, samples, running), files, shown, chain, reference
        )
    return _written(_reweighted(chain, exact, samples, running), files, shown, chain)


def compare_chains(
    first: str | Path,
    second: str | Path,
    *,
    samples: int = 300,
    output: str | Path | None = None,
    force: bool = False,
    params: Sequence[str] | None = None,
    burn_in: float | None = None,
    **running: Any,
) -> Comparison | None:
    """Compare two chains, given by their prefixes. The options are those of `compare`.

    The reference is the second, unless only the first is on a Boltzmann code.
    """
    chains = [Chain.open(name, burn_in) for name in (first, second)]
    chain, reference = sorted(chains, key=lambda one: not is_emulated(one.info))
    samples, running = options.integer("samples", samples, *SAMPLES), job_options(**running)
    files = report_files(
        output or reference.file("compare"), "compare", ("json", "png"), force=force
    )
    if unlike := chain.differences(reference.info, ("likelihood", "params", "prior")):
        raise InputError(
            f"{first} and {second} have different parameters or data: {'; '.join(unlike)}. "
            "Compare two runs that differ in their theory alone."
        )
    shown = shown_params(_long_enough(chain), params)
    return _written(
        _between(chain, _long_enough(reference), samples, running), files, shown, chain, reference
    )


Drawn = tuple[Comparison, dict[str, MCSamples]]  # a result, and the samples to draw by their label


def _reweighted(
    chain: Chain, exact: Mapping[str, Any], samples: int, running: Mapping[str, Any]
) -> Drawn:
    points, names = chain.points(chain.spread(samples)), chain.varying
    theirs = evaluate_in_jobs(exact, points, chain, **running)
    ours = evaluate(chain.model, points)
    ln_ratio, kept = _ln_ratio(theirs.ln_posterior, ours.ln_posterior)
    emulated, exact_values = ours.table(names)[kept], theirs.table(names)[kept]
    effective = chain.effective.min()
    overlap = estimators.overlap(ln_ratio, effective)
    result = Comparison(
        method="reweighting",
        emulator=theory_name(chain.info),
        reference="CLASS",
        samples=len(ln_ratio),
        rejected=samples - len(ln_ratio),
        params=names,
        difference=estimators.reweighted(emulated, exact_values, ln_ratio, effective),
        overlap=overlap,
        ln_bayes_factor=Estimate(-overlap.ln_evidence_ratio[0], overlap.ln_evidence_ratio[1]),
        ln_evidence=_ln_evidence(chain),
        seconds=(np.median(ours.seconds), np.median(theirs.seconds)),
        cuts=chain.cuts,
    )
    layers = {f"{result.emulator}, whole chain": chain.samples}
    if result.too_few:
        return result, layers
    subset = partial(MCSamples, names=names, ranges=chain.samples.ranges)
    return result, layers | {
        f"{result.emulator}, {result.samples} samples": subset(samples=emulated),
        "CLASS, the same samples reweighted": subset(
            samples=exact_values, weights=result.samples * softmax(ln_ratio)
        ),
    }


def _between(chain: Chain, reference: Chain, samples: int, running: Mapping[str, Any]) -> Drawn:
    """The reference's densities are in its chain, so only the other's have to be computed."""
    rows, emulated = reference.spread(samples), is_emulated(chain.info)
    points = reference.points(rows)
    if emulated:
        ours = evaluate(chain.model, points)
    else:
        ours = evaluate_in_jobs(chain.info, points, chain, **running)
    ln_ratio, _ = _ln_ratio(ours.ln_posterior, -reference.samples.loglikes[rows])
    overlap = estimators.overlap(ln_ratio, reference.effective.min())
    reference_seconds = None
    with suppress(InputError):  # its code need not be installed where the chains are compared
        reference_seconds = np.median(evaluate(reference.model, points[:3]).seconds)
    names = [name for name in chain.varying if name in reference.varying]
    labels = [f"{one.prefix.name} ({theory_name(one.info)})" for one in (chain, reference)]
    result = Comparison(
        method="chains",
        emulator=labels[0],
        reference=labels[1],
        samples=len(ln_ratio),
        rejected=samples - len(ln_ratio),
        params=names,
        difference=estimators.between(_sample(chain, names), _sample(reference, names)),
        overlap=overlap,
        ln_bayes_factor=overlap.ln_evidence_ratio,
        ln_evidence=_ln_evidence(chain) if emulated else None,
        seconds=(np.median(ours.seconds), reference_seconds),
        cuts=chain.cuts or reference.cuts,
    )
    return result, {labels[0]: chain.samples, f"{labels[1]} ": reference.samples}


def _sample(chain: Chain, names: Sequence[str]) -> Sample:
    columns = [chain.varying.index(name) for name in names]
    points = np.transpose([chain.samples[name] for name in names])
    return Sample(points, chain.samples.weights, chain.effective[columns])


def _ln_ratio(other: Array, sampled: Array) -> tuple[Array, np.ndarray]:
    """Where both are known, and where that is. CLASS fails at a few ordinary points."""
    kept = np.isfinite(other) & np.isfinite(sampled)
    if kept.sum() < SAMPLES[0] / 2:
        raise InputError(
            f"One theory rejects {np.sum(~kept)} of {len(kept)} samples of the other, which "
            "leaves too few. Check their `bounds`, and that both run at the best fit."
        )
    return other[kept] - sampled[kept], kept


def _ln_evidence(chain: Chain) -> Estimate:
    """The emulator's evidence: the sampler's own, or else by bridge sampling."""
    if "kids_emu_likelihoods.Sampler" in chain.sampler and (file := chain.file("logZ")).is_file():
        found = read_yaml(file)
        return Estimate(found["logZ"], found["logZstd"])
    points = [list(p.values()) for p in chain.points(np.sort(chain.spread(EVIDENCE_SAMPLES)))]
    ln_mean = estimators.ln_evidence(np.array(points), chain.model.logpost, chain.effective.min())
    return Target(Density(chain.model)).ln_evidence(ln_mean, np.random.default_rng(0))


def _long_enough(chain: Chain) -> Chain:
    if chain.shortfall:
        raise InputError(chain.shortfall)
    return chain


def _written(
    drawn: Drawn, files: Sequence[Path], params: Sequence[str], *chains: Chain
) -> Comparison | None:
    if communicator().rank > 0:
        return None
    result, layers = drawn
    write_text(files[0], result.as_json())
    params = [name for name in params if name in result.params]
    cut = next((chain for chain in chains if chain.cuts), None)
    save(posterior_figure(cut, params) if cut else overlay(layers, params), files[1])
    return replace(result, files=files)
