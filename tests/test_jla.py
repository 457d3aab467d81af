"""JLA against Cobaya's sn.jla and dense algebra, and the background that serves it."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from cobaya import get_model
from cobaya.log import LoggedError
from cobaya.tools import resolve_packages_path
from helpers import example, model, only, uniform
from made_up_jla import make_up_jla
from prior_sweep import sweep

from kids_emu_likelihoods import JLA, Posterior

FLUID = {"Emulator": {"extra_args": {"Omega_Lambda": 0}}}
WCDM = {"Omega_m": uniform(0.1, 0.6), "w0_fld": uniform(-2, 0), "h": 0.7}
FIDUCIAL = {"Omega_m": 0.295, "w0_fld": -1, "jla_alpha": 0.141, "jla_beta": 3.101}


@pytest.fixture(scope="module")
def packages(jla_partial, tmp_path_factory):
    return make_up_jla(jla_partial, tmp_path_factory.mktemp("made_up")).parents[1]


def jla(packages, params=WCDM, **options):
    return model(FLUID, {"JLA": options}, params, packages_path=str(packages))


def chi2(run, point):
    return -2 * run.logposterior(point).loglike


@pytest.mark.parametrize(
    ("Omega_m", "w", "expected"), [(0.295, -1, 33.621), (0.2, -0.8, 32.889), (0.35, -1.2, 35.220)]
)
def test_binned_chi2(Omega_m, w, expected):
    run = get_model(example("jla_binned"))
    assert chi2(run, [Omega_m, w]) == pytest.approx(expected, abs=0.02)
    likelihood = only(run.likelihood)
    residual = likelihood.data - likelihood.prediction()
    assert residual @ np.linalg.solve(likelihood.covariance, residual) == pytest.approx(
        expected, abs=0.02
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{}, {"marginalise": []}, {"marginalise": ["M", "alpha"], "covariance_at": [0.1, 3]}]
)
def test_a_batch_is_as_a_loop(packages, options):
    info = example("jla") | {"packages_path": str(packages)}
    posterior = Posterior(info | {"likelihood": {"kids_emu_likelihoods.JLA": options}})
    points = [posterior.model.prior.reference(random_state=seed) for seed in range(20)]
    np.testing.assert_allclose(posterior(points), list(map(posterior, points)), rtol=1e-8)


@pytest.mark.slow
def test_the_whole_prior(packages):
    assert sweep("jla", "Emulator", 300, packages_path=str(packages)) > 0.5


def test_binned_matter_density():
    run = model({"Emulator": {}}, {"JLABinned": {}}, {"Omega_m": uniform(0.1, 0.6)})
    grid = np.linspace(0.1, 0.6, 1001)
    weights = np.exp([run.logpost([x]) for x in grid])
    assert grid[weights.argmax()] == pytest.approx(0.2945, abs=0.001)
    assert np.sqrt(np.cov(grid, aweights=weights)) == pytest.approx(0.034, abs=0.001)


def test_the_examples_run_on_class_down_to_the_prior_edge(classy):
    info = example("jla_binned")
    exact = get_model(info | {"theory": {"kids_emu_likelihoods.CLASS": only(info["theory"])}})
    for point in ([0.001, -0.6], [0.3, -1.1], [0.6, -2]):
        assert chi2(exact, point) == pytest.approx(chi2(get_model(info), point), rel=1e-4)


@pytest.mark.parametrize(
    ("theory", "params", "message"),
    [
        ({}, {"w0_fld": -0.9}, "Omega_Lambda: 0"),
        ({}, {"n_s": uniform(0.9, 1)}, "cannot take n_s"),
        ({"extra_args": {"N_ncdm": 2, "m_ncdm": "0.01,0.05"}}, {}, "cannot take m_ncdm"),
        ({}, {"m_ncdm": 0.06}, "N_ncdm: 1"),
        ({}, {"Omega_m": uniform(0, 1)}, "omega_cdm = .* negative"),
    ],
)
def test_backgrounds_that_are_refused(theory, params, message):
    with pytest.raises(LoggedError, match=message):
        model({"Emulator": theory}, {"JLABinned": {}}, {"Omega_m": 0.3} | params)


def test_a_universe_without_a_big_bang_is_rejected_aloud(caplog):
    run = model({"Emulator": {}}, {"JLABinned": {}}, {"Omega_m": 0.1, "Omega_k": uniform(-1, 1)})
    assert run.logpost([-0.9]) == -np.inf < run.logpost([-0.2])
    assert "no hot big bang" in caplog.text


@pytest.mark.slow
def test_agrees_with_cobaya_over_the_whole_prior(packages):
    shared = {f"{name}_jla": f"lambda jla_{name}: jla_{name}" for name in ("alpha", "beta")}
    likelihoods = {"JLA": {"allow_overlap": True}, "sn.jla": {}}
    both = model(FLUID, likelihoods, WCDM | shared, packages_path=str(packages))
    near = np.random.default_rng(0).normal(list(FIDUCIAL.values()), [0.05, 0.2, 0.01, 0.1], (15, 4))
    names = list(both.parameterization.sampled_params())
    points = [dict(zip(FIDUCIAL, row, strict=True)) for row in near]
    points += [dict(zip(names, row, strict=True)) for row in both.prior.sample(15, random_state=0)]
    points += [FIDUCIAL | {"jla_alpha": a, "jla_beta": b} for a in (0.01, 2) for b in (0.9, 4.6)]
    for point in points:
        ours, theirs = -2 * both.logposterior(point).loglikes
        assert ours == pytest.approx(theirs, abs=0.005, rel=1e-6)


@pytest.mark.parametrize("log_det", [False, True])
def test_sampled_magnitudes(packages, log_det):
    run = jla(packages, marginalise=[], log_det=log_det)
    found = chi2(run, FIDUCIAL | {"jla_M": -19.05, "jla_dM": -0.07})
    likelihood = only(run.likelihood)
    residual, covariance = likelihood.data - likelihood.prediction(), likelihood.covariance
    expected = residual @ np.linalg.solve(covariance, residual)
    assert expected == pytest.approx(700, abs=40)
    assert found == pytest.approx(
        expected + log_det * np.linalg.slogdet(2 * np.pi * covariance)[1], abs=0.005
    )


@pytest.mark.slow
def test_marginalising_all_four_is_the_gaussian_integral(packages):
    at = {"covariance_at": [0.125, 2.618]}
    marginal = jla(packages, marginalise=["alpha", "beta", "M", "dM"], **at)
    sampled = jla(packages, marginalise=[], **at)
    assert list(marginal.parameterization.sampled_params()) == ["Omega_m", "w0_fld"]
    # χ² is quadratic in the four, so a few values give its minimum and curvature exactly.
    names, start, steps = (
        ["jla_M", "jla_dM", "jla_alpha", "jla_beta"],
        np.array([-19, 0, 0.13, 2.7]),
        np.eye(4) / 10,
    )

    def f(step):
        return chi2(sampled, FIDUCIAL | dict(zip(names, start + step, strict=True)))

    slope = np.array([f(a) - f(-a) for a in steps]) / 0.2
    curvature = np.array([[f(a + b) - f(a) - f(b) + f(0) for a in steps] for b in steps]) / 0.01
    lowest = f(0) - slope @ np.linalg.solve(curvature, slope) / 2
    expected = lowest + np.linalg.slogdet(curvature / (4 * np.pi))[1]
    assert chi2(marginal, [0.295, -1]) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.unlink(), r"jla_vb_covmatrix\.dat is missing"),
        (
            lambda file: file.write_text(file.read_text()[:100_000]),
            r"jla_vb_covmatrix\.dat.*truncated",
        ),
        (
            lambda file: file.write_text("740\n" + "-1\n" * 740**2),
            "JLA in .* not positive definite",
        ),
    ],
)
def test_damaged_data(packages, tmp_path, damage, message):
    folder = shutil.copytree(packages / "data/sn_data/JLA", tmp_path / "JLA")
    damage(folder / "jla_vb_covmatrix.dat")
    with pytest.raises(LoggedError, match=message):
        jla(packages, path=str(tmp_path))


@pytest.mark.slow
def test_the_table_must_be_in_the_order_of_the_matrices(packages, tmp_path):
    file = shutil.copytree(packages / "data/sn_data/JLA", tmp_path / "JLA") / "jla_lcparams.txt"
    heading, *rows = (line.split() for line in file.read_text().splitlines())
    swapped = [[row[0], row[2], row[1], *row[3:]] for row in (heading, *rows)]
    file.write_text("\n".join(map(" ".join, swapped)))
    assert chi2(jla(packages, path=str(tmp_path)), FIDUCIAL) == chi2(jla(packages), FIDUCIAL)
    by_redshift = sorted(rows, key=lambda row: float(row[1]))
    file.write_text("\n".join(map(" ".join, [heading, *by_redshift])))
    with pytest.raises(LoggedError, match="not in the order of its covariance matrices"):
        jla(packages, path=str(tmp_path))


def test_bad_options(packages):
    with pytest.raises(LoggedError, match="only at a fixed covariance"):
        jla(packages, marginalise=["alpha"])
    with pytest.raises(LoggedError, match="same supernovae"):
        model(FLUID, {"JLA": {}, "JLABinned": {}}, WCDM, packages_path=str(packages))


def test_first_use_installs_into_the_cache(packages, monkeypatch, tmp_path):
    monkeypatch.setenv("KIDS_EMU_CACHE", str(tmp_path))
    monkeypatch.delenv("KIDS_EMU_DATA")
    monkeypatch.setattr(JLA, "install", lambda _, path: False)
    with pytest.raises(LoggedError, match=r"could not be downloaded.*cobaya-install sn.jla"):
        model(FLUID, {"JLA": {}}, WCDM)
    monkeypatch.setattr(
        JLA, "install", lambda _, path: shutil.copytree(packages, path, dirs_exist_ok=True)
    )
    assert len(only(model(FLUID, {"JLA": {}}, WCDM).likelihood).data) == 740
    assert [path.name for path in tmp_path.iterdir()] == ["jla"]


# The real matrices cannot be shipped, so this test exists where Cobaya has installed them.
REAL = Path(resolve_packages_path() or "nowhere", "data", "sn_data", "JLA")
if (REAL / "jla_vab_covmatrix.dat").exists():

    def test_the_published_chi2():
        run = model(FLUID, {"JLA": {"path": str(REAL), "marginalise": []}}, WCDM)
        point = FIDUCIAL | {"jla_M": -19.05, "jla_dM": -0.07}
        assert chi2(run, point) == pytest.approx(682.9, abs=0.5)
