"""Effective samples a second, on one core: our sampler beside Cobaya's mcmc and nautilus.

Each rate is the fewest effective samples of any parameter, over the wall time of the whole command
with a warm cache. The means and widths of mcmc are compared with ours.
Run: python benchmarks/samplers.py [--alone | --seeds N] [NAME ...]
"""

from timing import example_info  # isort: skip
import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from cobaya.yaml import yaml_dump, yaml_load_file

from kids_emu_likelihoods import Posterior
from kids_emu_likelihoods.analysis.chains import Chain
from kids_emu_likelihoods.inference.sampling import methods
from kids_emu_likelihoods.inference.sampling.peak import best_fit
from kids_emu_likelihoods.inference.sampling.target import Target
from kids_emu_likelihoods.inference.sampling.weights import fewest_effective

KIDS = ["kv450", "kids450", "kids1000_cosebis", "kids1000_band_powers", "kids1000_xi"]
RECENT = ["kids_legacy", "des_y3_kids1000", "des_tatt"]
MCMC = {"mcmc": {"Rminus1_stop": 0.015, "learn_every": "300d"}}
NAUTILUS = """
import numpy as np
from nautilus import Sampler
from kids_emu_likelihoods import Posterior
posterior = Posterior("run.yaml")
functions = posterior.prior_transform, posterior.log_likelihood
sampler = Sampler(*functions, n_dim=len(posterior.names), vectorized=True, pass_dict=False)
sampler.run(n_eff=10_000, discard_exploration=True)
np.savez("nautilus", *sampler.posterior()[:2])
"""


def described(name):
    if name == "stage_four":
        return yaml_load_file(str(Path(__file__).with_name("stage_four.yaml")))
    info = example_info("kids1000_cosebis" if name == "funnel" else name)
    if name == "funnel":
        info["params"]["k1000_eta_IA"] = {"prior": {"min": -5, "max": 5}, "proposal": 2}
    return info


def wall(folder, *arguments):
    """The seconds and peak MB of a Python command."""
    start, quiet = time.perf_counter(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def cobaya_run(folder, info, label):
    (folder / "run.yaml").write_text(yaml_dump(info | {"output": label}))
    return *wall(folder, "-m", "cobaya", "run", "-f", "run.yaml"), Chain.open(folder / label)


def compare(name, folder, alone):
    info = described(name)
    if name != "stage_four":
        short = {"kids_emu_likelihoods.Sampler": {"effective_samples": 100}}
        cobaya_run(folder, info | {"sampler": short}, "warming")
    seconds, memory, ours = cobaya_run(folder, info, "ours")
    (state,) = yaml_load_file(str(ours.file("checkpoint")))["sampler"].values()
    rate, samples = state["diagnostics"]["effective_samples"] / seconds, ours.samples
    ln_z, shown = yaml_load_file(str(ours.file("logZ"))), ours.varying[0]
    print(
        f"{name}: {seconds:.1f} s, {memory:.0f} MB, {rate:.0f} a second; {shown} = "
        f"{samples.mean(shown):.4f} ± {samples.std(shown):.4f}; "
        f"ln Z = {ln_z['logZ']:.3f} ± {ln_z['logZstd']:.3f}",
        flush=True,
    )
    if alone or name == "stage_four":
        return
    if name == "kv450":
        seconds, _ = wall(folder, "-c", NAUTILUS)
        points, ln_weights = np.load(folder / "nautilus.npz").values()
        theirs = fewest_effective(ln_weights[ln_weights > -np.inf], points[ln_weights > -np.inf])
        print(f"    nautilus: {seconds:.0f} s, {theirs / seconds:.0f} a second", flush=True)
    seconds, _, chain = cobaya_run(folder, info | {"sampler": MCMC}, "mcmc")
    names, other = ours.varying, chain.samples
    shifts = np.array([(other.mean(n) - samples.mean(n)) / samples.std(n) for n in names])
    errors = np.sqrt(1 / ours.effective + 1 / chain.effective)
    print(
        f"    mcmc: {seconds:.0f} s, {chain.effective.min() / seconds:.0f} a second; means within "
        f"{abs(shifts).max():.3f}σ, or {abs(shifts / errors).max():.1f} Monte Carlo errors; widths "
        f"within {max(abs(other.std(n) / samples.std(n) - 1) for n in names):.1%}",
        flush=True,
    )


def scatter(name, count):
    """The scatter over seeds of the means and of ln Z, over their stated errors."""
    target, rows, errors = Target(Posterior(described(name)).density), [], []
    for seed in range(count):
        found = methods.sample(target, "auto", 5000, random := np.random.default_rng(seed))
        means = np.average(found.points.values, 0, found.weights)
        widths = np.sqrt(np.average((found.points.values - means) ** 2, 0, found.weights))
        ln_z, error = target.ln_evidence(found.ln_evidence, random)
        height = target.at(best_fit(target, found)[None]).terms.sum()
        rows.append([*means, ln_z, height])
        errors.append([*widths / found.effective**0.5, error])
    *spreads, _ = np.std(rows, axis=0, ddof=1)
    heights = np.ptp(rows, axis=0)[-1]
    *of_means, of_ln_z = spreads / np.mean(errors, axis=0)
    print(
        f"{name}: means {min(of_means):.2f} to {max(of_means):.2f}, ln Z {of_ln_z:.2f}; "
        f"its mean is {np.mean(rows, axis=0)[-2]:.3f}; best fits within {heights:.1g}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", default=[*KIDS, *RECENT, "multiprobe", "funnel", "stage_four"]
    )
    parser.add_argument("--alone", action="store_true", help="without the peers")
    parser.add_argument("--seeds", type=int, help="measure the scatter over so many instead")
    args = parser.parse_args()
    for name in args.names:
        if args.seeds:
            scatter(name, args.seeds)
            continue
        with tempfile.TemporaryDirectory() as folder:
            compare(name, Path(folder), args.alone)
