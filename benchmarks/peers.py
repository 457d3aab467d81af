"""The peers' share of a KV-450 step. Each returns seconds, and needs its package."""

import os

import numpy as np
from timing import seconds_each


def pyccl_projection(survey, cosmology):
    """ξ± for every pair of bins, from a P(k,z) that is already there."""
    import pyccl as ccl

    from kids_emu_likelihoods.cosmology.interface import Grid

    grid = Grid(np.linspace(5, 0, 40), np.geomspace(1e-4, 100, 200))
    ln_power = cosmology.ln_power(grid, nonlinear=True)
    power = ccl.Pk2D(a_arr=1 / (1 + grid.z), lk_arr=np.log(grid.k), pk_arr=ln_power)
    theirs = ccl.CosmologyVanillaLCDM()
    kept = survey.sources.z < 4.8
    z, ell = survey.sources.z[kept], survey.multipoles.nodes[1:]
    theta = np.unique(survey.points.scale) / 60

    def step(shift):
        tracers = [
            ccl.WeakLensingTracer(theirs, dndz=(z + shift, n[kept]), ia_bias=(z, np.ones_like(z)))
            for n in survey.sources.density
        ]
        for i, j in zip(*np.triu_indices(len(tracers)), strict=True):
            spectrum = ccl.angular_cl(theirs, tracers[i], tracers[j], ell, p_of_k_a=power)
            for kind in ("GG+", "GG-"):
                ccl.correlation(theirs, ell=ell, C_ell=spectrum, theta=theta, type=kind)

    return seconds_each(step, [0, 0.01], passes=3)


def cosmopower_jax():
    """Non-linear P(k) at 16 redshifts, compiled, and nothing else."""
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
    import jax
    from cosmopower_jax.cosmopower_jax import CosmoPowerJAX

    linear, boost = CosmoPowerJAX(probe="mpk_lin"), CosmoPowerJAX(probe="mpk_boost")
    columns = np.array([list(boost.parameters).index(name) for name in linear.parameters])
    power = jax.jit(lambda x: linear.predict(x[:, columns]) * boost.predict(x))
    inputs = [
        np.c_[np.tile([0.022, omega_cdm, 0.7, 0.96, 3, 2.6, 0.7], (16, 1)), np.linspace(0, 2, 16)]
        for omega_cdm in np.linspace(0.1, 0.14, 300)
    ]
    return seconds_each(lambda x: np.asarray(power(x)), inputs)
