"""How each modelling choice, and MopedEmulator, moves S8. Run: python benchmarks/variants.py

A variant with the same parameters reweights the default's chain, so that the Monte Carlo
error largely cancels in the shift. Any other gets a chain of its own.
"""

from timing import example_info  # isort: skip
import numpy as np
from cobaya import get_model, run

CHAIN = {"mcmc": {"max_samples": 150_000, "Rminus1_stop": 0, "learn_every": "1000d", "seed": 0}}
VARIANTS = {
    "kv450": {},
    "kids450": {
        "left edges": {"nz_at": "left_edges"},
        "200 bootstraps": {"nz_average": 200},
        "no resetting bias": {"resetting_bias": False},
    },
}


def sample(name, **options):
    """Every tenth row of a chain on MopedEmulator: the points, their S8 and their weights."""
    info = example_info(name, "MopedEmulator", **options) | {"sampler": CHAIN, "output": None}
    sampler = run(info)[1]
    rows = sampler.products(skip_samples=0.1)["sample"].data[::10]
    points = rows[list(sampler.model.parameterization.sampled_params())].to_numpy()
    return points, rows.S8.to_numpy(), rows.weight.to_numpy(), -rows.minuslogpost.to_numpy()


def moments(S8, weights):
    return np.array([np.average(S8, weights=weights), np.sqrt(np.cov(S8, aweights=weights))])


def main():
    for name, variants in VARIANTS.items():
        points, S8, weights, compressed = sample(name)

        def logpost(name=name, points=points, **options):
            model = get_model(example_info(name, **options))
            return (
                np.array([model.logpost(x) for x in points])
                if model.prior.d() == points.shape[1]
                else None
            )

        full = logpost()
        mean, sigma = default = moments(S8, weights * np.exp(full - compressed))
        error = np.sqrt(np.average(4 * (full - compressed) ** 2, weights=weights))
        print(f"{name}: S8 = {mean:.4f} ± {sigma:.4f}; MopedEmulator's rms Δχ² is {error:.3f}")
        found = {"MopedEmulator": moments(S8, weights)}
        for label, options in variants.items():
            if (other := logpost(**options)) is None:
                found[label] = moments(*sample(name, **options)[1:3])
            else:
                found[label] = moments(S8, weights * np.exp(other - compressed))
        for label, values in found.items():
            shift, widening = (values - default) / sigma
            print(
                f"  {label}: {values[0]:.4f} ± {values[1]:.4f}, "
                f"mean {shift:+.3f}σ, width {widening:+.3f}σ",
                flush=True,
            )


if __name__ == "__main__":
    main()
