"""How far CAMB in place of CLASS would move S8, in the runs with HMcode-2020.

CAMB is run at a few samples of the posterior. The difference that it makes to the prediction is
fitted by a line in Σm_ν, and the whole posterior is reweighted with that.
Run: python benchmarks/neutrinos.py
"""

from timing import example_info  # isort: skip
import camb
import numpy as np
from cobaya import run

from kids_emu_likelihoods.cosmology.interface import Grid
from kids_emu_likelihoods.plugin.theories.stock import CambCosmology, in_camb_names

CAMB = {"halofit_version": "mead2020_feedback", "neutrino_hierarchy": "normal", "nnu": 3.044}
COSMOLOGY = ("S8", "omega_cdm", "omega_b", "h", "n_s", "log10T_heat_hmcode", "mnu")
RUNS, REWEIGHTED = 6, 2000


def shift(name):
    info = example_info(name)
    info["sampler"] = {"kids_emu_likelihoods.Sampler": {"effective_samples": 2000, "seed": 1}}
    del info["output"]
    sampler = run(info)[1]
    model, chain = sampler.model, sampler.products()["sample"].data
    rows = chain.sample(REWEIGHTED, weights="weight", replace=True, random_state=0)
    points, likelihoods = rows[model.prior.params].to_numpy(), list(model.likelihood.values())

    def residuals(x, on_camb=False):
        model.logposterior(x)
        values, cosmology = model.provider.params, likelihoods[0].point().cosmology
        if on_camb:
            settings = CAMB | in_camb_names({name: values[name] for name in COSMOLOGY})
            cosmology = CambCosmology(camb, settings, Grid(np.array([4]), np.array([20])), True)
        models = [one.model for one in likelihoods]
        return np.hstack([m.residuals(m.prediction(m.prepare(cosmology), values)) for m in models])

    mnu = rows["mnu"].to_numpy() if "mnu" in rows else np.zeros(len(rows))
    chosen = mnu.argsort()[np.linspace(0.05 * len(mnu), 0.95 * len(mnu), RUNS).astype(int)]
    line = np.vander(mnu, 2)
    differences = [residuals(x, on_camb=True) - residuals(x) for x in points[chosen]]
    moved = line @ np.linalg.lstsq(line[chosen], differences)[0]
    weights = np.exp(-np.vecdot(moved, [residuals(x) for x in points] + moved / 2))
    for parameter in ("S8", "mnu")[: 1 + ("mnu" in rows)]:
        values = rows[parameter]
        change = np.average(values, weights=weights) - values.mean()
        print(f"{name}: {parameter} moves by {change:+.4f}, or {change / values.std():+.2f}σ")


if __name__ == "__main__":
    for name in ("kids_legacy", "des_y3_kids1000"):
        shift(name)
