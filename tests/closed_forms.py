"""Runs whose posteriors and evidences are known in closed form."""

from typing import NamedTuple

import numpy as np
from helpers import uniform
from scipy import stats


class Known(NamedTuple):
    run: dict
    means: np.ndarray
    widths: np.ndarray
    ln_z: float


def run_of(code, priors):
    """A run whose one likelihood is `code`, an expression in the array x."""
    names = [f"x{i}" for i in range(len(priors))]
    listed = ", ".join(names)
    likelihood = f"lambda {listed}: (lambda x: {code})(np.array([{listed}]))"
    return {"likelihood": {"form": likelihood}, "params": dict(zip(names, priors, strict=True))}


def two_modes(size=4, ratio=2.0):
    """Gaussians of unlike widths and weights, at least 20σ apart in every parameter."""
    shares, centres, widths = np.array([0.3, 0.7]), np.array([-4, 4]), np.array([0.3 / ratio, 0.3])
    terms = (
        f"np.log({share}) + stats.norm.logpdf(x, {centre}, {width}).sum()"
        for share, centre, width in zip(shares, centres, widths, strict=True)
    )
    run = run_of(f"np.logaddexp({', '.join(terms)})", [uniform(-10, 10)] * size)
    mean = shares @ centres
    width = np.sqrt(shares @ (centres**2 + widths**2) - mean**2)
    return Known(run, np.full(size, mean), np.full(size, width), -size * np.log(20))


def funnel(size=5, depth=1.5):
    """The first parameter, of σ `depth`, is the log of the others' variance."""
    code = (
        f"stats.norm.logpdf(x[0], 0, {depth}) + stats.norm.logpdf(x[1:], 0, np.exp(x[0] / 2)).sum()"
    )
    reach = 40 * np.exp(depth)
    run = run_of(code, [uniform(-20, 20), *[uniform(-reach, reach)] * (size - 1)])
    widths = np.r_[depth, np.full(size - 1, np.exp(depth**2 / 4))]
    return Known(run, np.zeros(size), widths, -np.log(40) - (size - 1) * np.log(2 * reach))


def banana(thickness=0.2):
    code = f"stats.norm.logpdf(x[0]) + stats.norm.logpdf(x[1], x[0] ** 2, {thickness})"
    run = run_of(code, [uniform(-8, 8), uniform(-5, 45)])
    return Known(run, np.array([0, 1]), np.sqrt([1, 2 + thickness**2]), -np.log(16 * 50))


def piled():
    """An exponential against the end of a flat prior, and a Gaussian cut by an external prior."""
    run = run_of("-20 * x[0] + stats.norm.logpdf(x[1], 0.5, 0.05)", [uniform(0, 2), uniform(0, 2)])
    run["prior"] = {"wall": "lambda x1: np.where(x1 < 0.5, 0, -np.inf)"}
    cut = stats.halfnorm(scale=0.05)
    means, widths = np.array([0.05, 0.5 - cut.mean()]), np.array([0.05, cut.std()])
    return Known(run, means, widths, np.log(0.05 / 2 * 0.5 / 0.5))


def gaussian(size=50):
    """A correlated likelihood, up to 30 times narrower than its unit Gaussian priors."""
    random = np.random.default_rng(0)
    axes = np.linalg.qr(random.normal(size=(size, size)))[0]
    whiten, centre = (axes * np.geomspace(1, 30, size)).T, random.normal(size=size)
    code = f"-0.5 * ((np.array({whiten.tolist()}) @ (x - np.array({centre.tolist()}))) ** 2).sum()"
    run = run_of(code, [{"prior": {"dist": "norm", "loc": 0, "scale": 1}}] * size)
    precision = whiten.T @ whiten
    covariance, own = np.linalg.inv(precision + np.eye(size)), np.linalg.inv(precision)
    ln_z = stats.multivariate_normal.logpdf(centre, cov=own + np.eye(size))
    ln_z += np.linalg.slogdet(2 * np.pi * own)[1] / 2
    return Known(run, covariance @ precision @ centre, np.sqrt(covariance.diagonal()), ln_z)
