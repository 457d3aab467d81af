"""From a config to a learned likelihood, its posterior and its checks."""

import json
import logging
from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.plots import save
from ..arrays import Array
from ..cosmology.parameters import without
from ..errors import InputError
from ..inference.compression.exploration import Linearised
from ..inference.compression.moped import compress
from ..lensing.terms import ShearTerms
from ..support.files import require_free, write_text
from ..support.gaussian import dense
from ..support.runner import communicator, job_options
from . import checks, report
from .config import Config
from .learned import TREND_POINTS, LearnedLikelihood, gaussian_of
from .prior import Prior
from .spectra import GoodnessOfFit, MeasuredSpectra

log = logging.getLogger("kids_emu")
OUTPUTS = ("npz", "json", "run.yaml", "posterior.png", "coverage.png")
WALKERS = 60


def infer(file: str | Path, *, force: bool = False, **running: Any) -> dict[str, Any] | None:
    """Run a simulation-based analysis: simulate, compress, train, sample and check coverage.

    Parameters
    ----------
    file
        The yaml config. The `OUTPUTS` and the folder of simulations are written beside it.
    force
        Whether to replace existing outputs. Saved simulations are reused either way.
    **running
        The number of `workers`, and the `timeout` of each job in seconds.

    Returns
    -------
    What `NAME.json` records: the posteriors, their coverage and the goodness of fit. Under MPI, the
    ranks after the first return None.
    """
    if missing := [name for name in ("ducc0", "flowjax", "glass", "healpy") if not find_spec(name)]:
        raise InputError(
            f'This needs {", ".join(missing)}: pip install "kids_emu_likelihoods[sbi]".'
        )
    from .analytic import analytic_model, with_simulated_covariance
    from .campaign import simulate, simulate_one, simulator_of

    file, running = Path(file), job_options(**running)
    config, outputs = Config.read(file), {end: file.with_suffix(f".{end}") for end in OUTPUTS}
    for output in outputs.values():
        require_free(output, force=force)
    prior = Prior(config)
    prior.require_supported()
    simulator = simulator_of(config)
    bins, bands = len(simulator.galaxies.counts), len(simulator.estimator.binning)
    shape = bins * (bins + 1) // 2, bands
    measured = MeasuredSpectra.read(config.spectra, *shape) if config.spectra else None
    if measured:
        data = measured.bands.ravel()
    else:
        data = simulate_one(config, np.array(list(config.truth.values())), "observed")
    model = ShearTerms(analytic_model(simulator, data, prior.draw(prior.mean).cosmology))
    fit = Linearised(model, prior).best_fit()
    at_best_fit = compress(model, fit.model, fit.derivatives).vectors
    if measured:
        measured.require_order(
            lambda bands: checks.unfitted_chi2(
                model.whitening, at_best_fit, bands - fit.model
            ).item()
        )
    _require_fitted(model, fit.model, config.spectra or "The mock")

    points = {label: prior.design(label) for label in ("train", "test")}
    points["fiducial"] = np.tile(
        fit.x.round(5).clip(prior.low, prior.high), (config.sizes["fiducial"], 1)
    )
    folder = file.with_suffix(".simulations")
    spectra = {name: simulate(config, x, name, folder, **running) for name, x in points.items()}
    if communicator().rank > 0:
        return None

    calibrated = ShearTerms(with_simulated_covariance(model.model, spectra["fiducial"]))
    learned = _learn(prior, calibrated, points, spectra, measured)
    summaries = np.tile(learned.vectors @ data, (WALKERS, 1))
    log.info("Sampling the posteriors of the data and of %d mocks.", len(points["test"]))
    samples = {
        d: np.concatenate(checks.posteriors(learned, summaries, d, 3000)) for d in report.DENSITIES
    }
    tests = spectra["test"] @ learned.vectors.T
    ranks = {d: checks.ranks(learned, points["test"], tests, d) for d in report.DENSITIES}
    record = _record(prior, samples, ranks) | {
        "shape": shape,
        "goodness_of_fit": checks.goodness_of_fit(
            model.whitening, at_best_fit, data, spectra["fiducial"]
        ),
    }
    replace(learned, spectra=data, record=record).save(outputs["npz"])
    write_text(outputs["json"], json.dumps(record, indent=1) + "\n")
    write_text(outputs["run.yaml"], report.run_file(config, outputs["npz"], samples["flows"]))
    save(report.posterior_figure(config, samples), outputs["posterior.png"])
    save(report.coverage_figure(config, ranks), outputs["coverage.png"])
    return record


def _require_fitted(model: ShearTerms, fitted: Array, source: object) -> None:
    """Before the long work, refuse data that nothing in the ranges comes near."""
    signal, residual = model.whitening @ fitted, model.whitening @ (model.data - fitted)
    # Generous, as this covariance leaves out the scatter of the biases.
    if residual @ residual > 50 + 10 * len(residual) + signal @ signal / 4:
        raise InputError(
            f"{source} has χ² = {residual @ residual:.3g} for {len(residual)} points at the best "
            "fit. Check that it was measured as the simulations are, or widen the ranges."
        )


def _learn(
    prior: Prior,
    model: ShearTerms,
    points: Mapping[str, Array],
    spectra: Mapping[str, Array],
    measured: MeasuredSpectra | None,
) -> LearnedLikelihood:
    """Compress about the best fit and learn; then again, about the posterior's mean."""
    from .training import fit_flows, fit_mixture

    config = prior.config
    train, fiducial = points["train"], points["fiducial"][0]
    means = np.array([model.prediction(*prior.draw(x).point) for x in train[:TREND_POINTS]])
    linearised = Linearised(model, prior)
    for refined in (False, True):
        log.info(
            "Training on the score about %s.", "the posterior's mean" if refined else "the best fit"
        )
        vectors = compress(model, *linearised(fiducial)).vectors
        learned = LearnedLikelihood.about_trend(
            config.ranges, vectors, train, spectra["train"], means
        )
        goodness_of_fit = GoodnessOfFit.of_simulations(
            dense(model.whitening), vectors, spectra["train"][:TREND_POINTS], means
        )
        learned = replace(learned, goodness_of_fit=goodness_of_fit)
        if measured:
            learned.require_fitting(measured)
        seen = learned.standardised(spectra["train"] @ vectors.T, train)
        learned = learned.with_density(
            "mixture", fit_mixture(*seen, config.networks["components"], config.seed)
        )
        if not refined:
            summaries = np.tile(vectors @ model.data, (WALKERS, 1))
            fiducial = checks.posteriors(learned, summaries, "mixture", 500).mean(axis=(0, 1))
    fixed = learned.standardised(spectra["fiducial"] @ vectors.T, points["fiducial"])[0]
    learned = learned.with_density("gaussian", gaussian_of(fixed))
    return learned.with_density("flows", fit_flows(*seen, config.networks["flows"], config.seed))


def _record(prior: Prior, samples: Mapping[str, Array], ranks: Mapping[str, Array]) -> dict:
    config = prior.config

    def by_name(*rows: Array) -> dict[str, list[float]]:
        return dict(zip(config.ranges, np.transpose(rows).tolist(), strict=True))

    return {
        "truth": config.truth,
        "posterior": {d: by_name(s.mean(axis=0), s.std(axis=0)) for d, s in samples.items()},
        "coverage": {d: by_name(*checks.coverage(r, checks.LEVELS)) for d, r in ranks.items()},
        "test_mocks": config.sizes["test"],
        "simulations": config.sizes["train"],
        "settings": without(prior.evaluator.settings, config.ranges),
    }
