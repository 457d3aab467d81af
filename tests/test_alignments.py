"""The models of intrinsic alignments, against FAST-PT, pyccl and each other."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from cobaya.log import LoggedError
from helpers import HMCODE, PLANCK, emulated, from_terms, in_pyccl, model, only, uniform
from hypothesis import given
from hypothesis import strategies as st

from kids_emu_likelihoods.cosmology.interface import Grid
from kids_emu_likelihoods.lensing.alignments import NLA, TATT, MassDependent, Modes, PerBin
from kids_emu_likelihoods.lensing.alignments.loops import OneLoop
from kids_emu_likelihoods.lensing.model import ShearModel
from kids_emu_likelihoods.lensing.systematics import Systematics
from kids_emu_likelihoods.lensing.terms import ShearTerms
from kids_emu_likelihoods.surveys.simulated import simulate

TWO_BINS = {"nz": {"edges": [0.1, 0.6, 1.2]}}
RED = {"red_fractions": [0.2, 0.1], "log10_masses": [12.5, 13]}
MODELS = [NLA("s", 0.62), PerBin("s", 2), MassDependent("s", 2, (0.2, 0.1)), TATT("s", 0.62)]
TIDAL = {"s_A_IA": 0.8, "s_eta_IA": -1.5, "s_A2_IA": -1.4, "s_eta2_IA": 2, "s_b_TA": 1.3}
amplitudes = st.floats(-5, 5)


@cache
def shear(alignments, statistic="xi"):
    bands = {"ell": [150, 1200]} if statistic == "band_powers" else {}
    survey = simulate(TWO_BINS | bands | {"statistic": statistic}, emulated())
    systematics = Systematics("s", 2)
    systematics.alignments = alignments
    found = ShearModel(replace(survey, systematics=systematics))
    return found, found.prepare(emulated())


def predicted(alignments, values):
    found, prepared = shear(alignments)
    return found.prediction(prepared, values)


def likelihood(params=None, **options):
    options = {"simulate": TWO_BINS} | options
    return model({"Emulator": HMCODE}, {"CosmicShear": options}, PLANCK | (params or {}))


def linear_power(k):
    return np.exp(emulated().ln_power(Grid(np.zeros(1), k), nonlinear=False)[0])


@cache
def fast_pt():
    """FAST-PT's wavenumbers, and its ten terms in the eight sums that TATT uses."""
    k = np.geomspace(1e-5, 1e3, 1200)
    oracle = pytest.importorskip("fastpt", reason="needs fast-pt").FASTPT(k, n_pad=len(k))
    ta, tt, mix = (
        terms(linear_power(k), C_window=0.75)
        for terms in (oracle.IA_ta, oracle.IA_tt, oracle.IA_mix)
    )
    return k, np.array([ta[0] + ta[1], mix[0] + mix[1], *ta[2:], *tt, *mix[2:]])


def test_the_loops_are_fast_pts():
    k, expected = fast_pt()
    one_loop = OneLoop(1e-3, 300)
    loops, nodes = one_loop(linear_power(one_loop.k_in)), one_loop.k_out
    at_nodes = np.array([np.interp(np.log(nodes), np.log(k), row) for row in expected])
    own, fine = ((x > 0.01) & (x < 3) for x in (nodes, k))  # FAST-PT rings beyond
    np.testing.assert_allclose(loops[:, own], at_nodes[:, own], rtol=0.005)
    # The nodes do not resolve the BAO of the first two, which the projection averages over.
    errors = loops @ one_loop.interpolation(k[fine]) / expected[:, fine] - 1
    assert (abs(errors).max(axis=1) < [0.03] * 2 + [0.005] * 6).all()
    assert abs(errors.mean(axis=1)).max() < 0.002


@pytest.mark.slow
def test_tatts_spectra_are_pyccls_projection_of_fast_pts():
    k, loops = fast_pt()
    ccl, cosmo, matter = in_pyccl()
    found, prepared = shear(TATT("s", 0.62))
    sources, ell = found.survey.sources, found.limber.ell[9:27]
    z, loops, k = np.linspace(4, 0, 60), loops[:, k < 100], k[k < 100]
    ln_linear = emulated().ln_power(Grid(z, np.array([2.0])), nonlinear=False)
    D, x = np.exp((ln_linear - ln_linear[-1]) / 2), (1 + z[:, None]) / 1.62
    F, P = 0.013877 * cosmo["Omega_m"], matter(k, 1 / (1 + z))
    c1 = -TIDAL["s_A_IA"] * F * x ** TIDAL["s_eta_IA"] / D
    cd, c2 = TIDAL["s_b_TA"] * c1, 5 * TIDAL["s_A2_IA"] * F * x ** TIDAL["s_eta2_IA"] / D**2
    dE, AB, ta_E, ta_B, tt_E, tt_B, mix_E, mix_B = loops[:, None] * D**4
    GI = c1 * P + cd * dE + c2 * AB
    EE = c1**2 * P + 2 * c1 * cd * dE + cd**2 * ta_E + c2**2 * tt_E
    EE += 2 * c2 * (c1 * AB + cd * mix_E)
    BB = cd**2 * ta_B + c2**2 * tt_B + 2 * cd * c2 * mix_B

    def project(first, second, table):
        power = ccl.Pk2D(a_arr=1 / (1 + z), lk_arr=np.log(k), pk_arr=table, is_logp=False)
        return ccl.angular_cl(cosmo, first, second, ell, p_of_k_a=power)

    unit = {"has_shear": False, "ia_bias": (sources.z, 1 + 0 * sources.z), "use_A_ia": False}
    lensed, own = (
        [ccl.WeakLensingTracer(cosmo, dndz=(sources.z, n), **kind) for n in sources.density]
        for kind in ({}, unit)
    )
    E, B = found.spectra(prepared, TIDAL)
    E = E - found.spectra(prepared, {}).EE
    for pair, (i, j) in enumerate(zip(*found.limber.pairs, strict=True)):
        crossed = project(lensed[i], own[j], GI) + project(own[i], lensed[j], GI)
        aligned = project(own[i], own[j], EE)
        size = abs(crossed) + aligned
        assert (abs(E[pair, 9:27] - crossed - aligned) < 0.02 * size).all()
        np.testing.assert_allclose(B[pair, 9:27], project(own[i], own[j], BB), rtol=0.02)


@given(amplitudes, amplitudes)
def test_each_model_holds_nla(A, eta):
    expected = predicted(NLA("s", 0.62), {"s_A_IA": A, "s_eta_IA": eta})
    close = {"rtol": 1e-9, "atol": 1e-16}
    tatt = predicted(TATT("s", 0.62), {"s_A_IA": A, "s_eta_IA": eta, "s_eta2_IA": 3})
    np.testing.assert_allclose(tatt, expected, **close)
    moved = {"s_A_IA": A * (1.3 / 1.62) ** eta, "s_eta_IA": eta}
    np.testing.assert_allclose(predicted(NLA("s"), moved), expected, **close)
    alike = predicted(PerBin("s", 2), {"s_A_IA1": A, "s_A_IA2": A})
    np.testing.assert_allclose(alike, predicted(NLA("s"), {"s_A_IA": A}), **close)


@given(amplitudes, st.floats(0, 1))
def test_nla_m_is_its_formula(A, beta):
    values = {"s_A_IA": A, "s_beta_IA": beta, "s_log10M1": 12.5, "s_log10M2": 13.5}
    expected = predicted(PerBin("s", 2), {"s_A_IA1": 0.2 * A * 0.1**beta, "s_A_IA2": 0.1 * A})
    np.testing.assert_allclose(predicted(MODELS[2], values), expected, rtol=1e-9, atol=1e-16)


@pytest.mark.parametrize("alignments", MODELS, ids=repr)
@given(st.lists(st.floats(-1, 1), min_size=6, max_size=6))
def test_the_weighted_terms_are_the_prediction(alignments, numbers):
    values = dict(zip(["s_dz2", *alignments.parameters], numbers, strict=False))
    values["s_dz2"] /= 20
    values |= {name: 13 + values[name] for name in values if "log10M" in name}
    found = from_terms(shear(alignments)[0], emulated(), values)
    np.testing.assert_allclose(found, predicted(alignments, values), rtol=1e-9, atol=1e-15)


def test_a_surrogate_of_one_model_is_not_taken_for_another():
    keys = {ShearTerms(shear(one)[0]).key for one in (*MODELS, NLA("s"), TATT("s"))}
    assert len(keys) == 6


@pytest.mark.parametrize(
    ("statistic", "ratios"), [("xi", [1] * 9 + [-1] * 9), ("cosebis", 0), ("band_powers", 0)]
)
def test_what_b_modes_add_to_each_statistic(statistic, ratios):
    found, prepared = shear(NLA("s"), statistic)
    E = found.spectra(prepared, {}).EE
    of_B, of_E = found.bands(Modes(0 * E, E)), found.bands(Modes(E))
    # The taper lets a few per cent of B into a band of E.
    tolerance = 0.05 if statistic == "band_powers" else 1e-12
    np.testing.assert_allclose(of_B / of_E, np.broadcast_to(ratios, of_E.shape), atol=tolerance)


def test_kids450s_b_modes_measure_tatts(kids450_data):
    options = {"alignments": "TATT", "baryons": "theory", "resetting_bias": False}
    run = model({"Emulator": HMCODE}, {"KiDS450": options}, PLANCK)
    run.logposterior(run.prior.reference(warn_if_no_ref=False, random_state=0))
    found = only(run.likelihood)
    points = found.model.survey.points
    torqued, none = (found.prediction(kids450_A_IA=0, kids450_A2_IA=A2) for A2 in (2, 0))
    assert ((torqued - none)[(points.statistic == "BB") & (points.bin1 == points.bin2)] > 0).all()


@pytest.mark.parametrize(
    ("options", "truth", "sampled"),
    [
        ({"alignments": "tatt"}, {"A2_IA": 1}, ["A_IA", "eta_IA", "A2_IA", "eta2_IA", "b_TA"]),
        ({"alignments": "per_bin"}, {"A_IA2": 2}, ["A_IA1", "A_IA2"]),
        ({"alignments": "per_bin", "bins": [2]}, {"A_IA2": 2}, ["A_IA2"]),
        ({"alignments": "NLA-M", **RED}, {"A_IA": 5, "beta_IA": 0.5}, ["A_IA", "beta_IA"]),
    ],
)
def test_a_forecast_has_its_models_parameters_and_truth(options, truth, sampled):
    truth = {f"shear_{name}": value for name, value in truth.items()}
    run = likelihood(simulate=TWO_BINS | {"truth": PLANCK | truth}, **options)
    names = list(run.parameterization.sampled_params())
    assert names == [f"shear_{name}" for name in sampled]
    nothing = dict.fromkeys(names, 0)
    assert run.loglike(nothing | truth)[0] > -0.01 > -0.5 > run.loglike(nothing)[0]


@pytest.mark.parametrize(
    ("options", "params", "message"),
    [
        ({"alignments": "LA"}, {}, "not one of NLA, NLA-M, per_bin, TATT"),
        ({"alignments": "NLA-M"}, {}, "needs `red_fractions` and `log10_masses`"),
        ({"alignments": "NLA-M", "red_fractions": 0.2}, {}, "needs `log10_masses`"),
        ({"alignments": "NLA-M", **RED, "log10_masses": [1e12, 1e13]}, {}, "from 9 to 16"),
        ({"alignments": "NLA-M", **RED, "IA_pivot": 0.3}, {}, "does not use `IA_pivot`"),
        (RED, {}, "does not use `red_fractions`. Remove it, or choose NLA-M"),
        ({}, {"shear_A2_IA": 1}, "no parameter shear_A2_IA to set, with `alignments: NLA`"),
        ({"alignments": "per_bin"}, {"shear_A_IA": 1}, "no parameter shear_A_IA to set"),
        ({"alignments": "per_bin"}, {"shear_eta_IA": uniform(0, 1)}, "no parameter shear_eta_IA"),
        ({"alignments": "TATT", "prefix": "mine"}, {"mine_beta_IA": 0}, "It takes mine_A2_IA"),
        ({"alignments": "TATT"}, {"b_TA": 0}, "Put the survey's prefix"),
        ({"simulate": {"truth": {"shear_A2_IA": 1}}}, {}, "cannot set shear_A2_IA"),
    ],
)
def test_what_the_model_does_not_use_is_refused(options, params, message):
    with pytest.raises(LoggedError, match=message):
        likelihood(params, **options)


def test_a_prior_far_from_the_default_ref_starts():
    assert np.isfinite(likelihood({"shear_A_IA": uniform(4, 5)}).logpost([4.5]))


def test_a_parameter_with_the_prefix_may_define_another():
    shared = {"shear_A": uniform(-1, 1), "shear_A_IA1": "lambda shear_A: shear_A", "shear_A_IA2": 1}
    shared["shear_A"] |= {"drop": True}
    expected = likelihood().loglike([1])[0]
    assert likelihood(shared, alignments="per_bin").loglike([1])[0] == pytest.approx(expected)
