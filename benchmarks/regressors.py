"""Each regressor and target on KiDS-450, and the GP beside scikit-learn's.

Run: python benchmarks/regressors.py. The CLASS runs are those of data/halofit.table.npz.
"""

from timing import example_info, seconds_each  # isort: skip
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml

from kids_emu_likelihoods.analysis.runs import model_of, theory_options
from kids_emu_likelihoods.analysis.training import train
from kids_emu_likelihoods.emulation.regressors import FITTERS, GaussianProcess
from kids_emu_likelihoods.inference.compression.training import TARGETS, Trainer
from kids_emu_likelihoods.inference.space import RunSpace
from kids_emu_likelihoods.plugin.theories.surrogates import stored_in

DATA = Path(__file__).parents[1] / "data"


def posterior_points(info):
    """Points of the posterior, and their likelihood on CLASS."""
    model = model_of(info)
    (theory,), (likelihood,) = model.theory.values(), model.likelihood.values()
    space = RunSpace(model, theory, likelihood, theory.evaluator)
    samples = Trainer(
        likelihood.compressible(theory), space, theory.evaluator.cosmological
    ).posterior.samples
    points = np.random.default_rng(1).permutation(samples)[:30]
    exact = model_of(info, "CLASS", **theory_options(info))
    return points, np.array([exact.logposterior(x).loglike for x in points])


def table(folder, targets):
    info = example_info("kids450")
    points, expected = posterior_points(info)
    config = yaml.safe_load((DATA / "halofit.yaml").read_text()) | {"run": "run.yaml"}
    for region in config["regions"].values():
        region["test"] = 3
    shutil.copy(DATA / "halofit.table.npz", folder / "mine.table.npz")
    (folder / "run.yaml").write_text(yaml.safe_dump(info, sort_keys=False))
    print("| target | regressor | points | training | step | rms Δχ² |\n|", " --- |" * 6)
    for target in targets:
        for regressor in FITTERS:
            chosen = config | {"target": target, "regressor": regressor}
            (folder / "mine.yaml").write_text(yaml.safe_dump(chosen, sort_keys=False))
            start = time.perf_counter()
            size = train(folder / "mine.yaml", force=True)["training_points"]
            seconds = time.perf_counter() - start
            options = theory_options(info) | {"physics": str(folder / "mine.npz")}
            if target == "power":
                model = model_of(info, "Emulator", **options)
            else:
                model = model_of(info, "MopedEmulator", **options, compression="file")
                size = next(iter(stored_in(folder / "mine.npz").values())).training_points
            errors = 2 * (np.array([model.logposterior(x).loglike for x in points]) - expected)
            step = 1e3 * seconds_each(model.logposterior, points, 20)
            row = (
                target,
                regressor,
                size,
                f"{seconds:.0f} s",
                f"{step:.2f} ms",
                f"{np.sqrt(np.mean(errors**2)):.2g}",
            )
            print("|", " | ".join(map(str, row)), "|", flush=True)


def beside_scikit_learn():
    """The same zero-mean ARD GP on 1,000 points, 6 inputs and 20 outputs."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    random = np.random.default_rng(0)
    x, new = random.uniform(-1, 1, (1000, 6)), random.uniform(-1, 1, (300, 6))
    rates = random.normal(0, 0.7, (6, 20))
    theirs = GaussianProcessRegressor(
        kernels.RBF(np.ones(6)) + kernels.WhiteKernel(1e-5, (1e-10, 1))
    )
    fitters = {
        "ours": lambda: GaussianProcess.fit(
            x, np.sin(x @ rates), kernel="squared_exponential", order=-1
        ),
        "scikit-learn": lambda: theirs.fit(x, np.sin(x @ rates)).predict,
    }
    for name, fit in fitters.items():
        start = time.perf_counter()
        predict = fit()
        seconds = time.perf_counter() - start
        each = seconds_each(predict, new[:, None])
        error = np.std(predict(new) - np.sin(new @ rates))
        print(f"{name}: fit {seconds:.1f} s, one point {1e3 * each:.3f} ms, rms error {error:.2g}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        table(Path(temporary), sys.argv[1:] or ("power", *TARGETS))
    beside_scikit_learn()
