"""A gradient, and a point of a batch, beside one evaluation.

Run: python benchmarks/derivatives.py
"""

from timing import example_info, report, seconds_each, valid_points  # isort: skip
import numpy as np

from kids_emu_likelihoods import Posterior, PowerSpectrum

POINT = {"S8": 0.76, "omega_cdm": 0.12, "omega_b": 0.0224, "h": 0.7, "n_s": 0.965, "c_min": 2.6}


def power_spectrum(redshifts, wavenumbers):
    power = PowerSpectrum(np.linspace(0, 2, redshifts), np.geomspace(1e-3, 10, wavenumbers))
    scales = np.random.default_rng(0).uniform(0.9, 1.1, (500, len(POINT)))
    points = [dict(zip(POINT, x, strict=True)) for x in (scales * list(POINT.values())).tolist()]
    one = seconds_each(lambda point: power(**point), points)
    report(f"P at {redshifts} × {wavenumbers} points", one)
    for order in (1, 2):
        seconds = seconds_each(lambda point, n=order: power.derivatives(n, **point), points[:100])
        report(f"    with derivatives to order {order}", seconds, one)
    batch = {name: np.array([point[name] for point in points]) for name in POINT}
    report("    in a batch", seconds_each(lambda b: power(**b), [batch]) / len(points), one)


def posterior(name, theory):
    posterior = Posterior(example_info(name, theory))
    points = np.array(valid_points(posterior.model, 1000))
    one = seconds_each(posterior, points)
    report(f"{name} on {theory}", one)
    report("    in a batch", seconds_each(posterior, [points]) / len(points), one)
    report("    with its gradient", seconds_each(posterior.value_and_gradient, points[:300]), one)
    seconds = seconds_each(posterior.value_and_gradient, [points], 3) / len(points)
    report("    with its gradient, in a batch", seconds, one)
    if theory == "MopedEmulator":
        report(
            "    coefficients and gradient",
            seconds_each(posterior.moped_derivatives, points[:100]),
            one,
        )


if __name__ == "__main__":
    power_spectrum(4, 50)
    power_spectrum(20, 200)
    posterior("kv450", "MopedEmulator")
    for name in ("kv450", "multiprobe", "jla_binned"):
        posterior(name, "Emulator")
