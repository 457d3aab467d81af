"""What `plot` and `fisher` say of a posterior is true of it, whatever its parts are called."""

from pathlib import Path

import numpy as np
import pytest
from cobaya import run
from cobaya.yaml import yaml_dump
from helpers import PLANCK, block, example, only, uniform
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure

from kids_emu_likelihoods import Posterior
from kids_emu_likelihoods.analysis.chains import Chain
from kids_emu_likelihoods.analysis.plots import plot_chain
from kids_emu_likelihoods.cli import main
from kids_emu_likelihoods.errors import InputError
from kids_emu_likelihoods.fisher import fisher

SURVEY = {"nz": {"edges": [0.1, 1.2]}, "bands": 4, "physics": "hmcode2020"}
SURVEY |= {"truth": {"log10T_heat_hmcode": 7.8}}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def figures(monkeypatch):
    """Every figure that is saved."""
    saved, savefig = [], Figure.savefig

    def recorded(figure, *args, **kwargs):
        saved.append(figure)
        savefig(figure, *args, **kwargs)

    monkeypatch.setattr(Figure, "savefig", recorded)
    return saved


def mcmc(steps, **options):
    options = {"max_samples": steps, "Rminus1_stop": 0, "seed": 1, "learn_every": 200} | options
    return {"output": "c", "force": True, "sampler": {"mcmc": options | {"measure_speeds": False}}}


def table(prefix="c", **options):
    """Each parameter's mean and sd, or the text that stands in their place."""
    text = plot_chain(prefix, **options)[0].read_text(encoding="utf-8")
    if not text.startswith("parameter"):
        return text
    return {n: (float(a), float(b)) for n, a, b, *_ in map(str.split, text.splitlines()[1:])}


def gaussian(**changes):
    likelihood = {"toy": "lambda a: -a**2 / 2"}
    return {"likelihood": likelihood, "params": {"a": uniform(-20, 20) | changes}}


def rewrite(rows, name="c.1.txt"):
    """Give a chain of `gaussian` these weights and values."""
    weight, a = rows
    header = Path("c.1.txt").read_text().splitlines()[0][1:]
    np.savetxt(name, np.c_[weight, a**2 / 2, a, 0 * a, 0 * a, a**2, a**2], header=header)


@pytest.mark.slow
def test_a_tempered_chain_is_cooled_once():
    info = example("jla_binned")
    grid = np.stack(np.meshgrid(np.linspace(0.002, 0.6, 80), np.linspace(-2, 0, 80)), -1)
    weights, w = np.exp(Posterior(info)(grid.reshape(-1, 2))), grid[..., 1].ravel()
    expected = np.average(w, weights=weights), np.cov(w, aweights=weights) ** 0.5
    run(info | mcmc(3000, temperature=4))
    assert table()["w0_fld"] == pytest.approx(expected, abs=0.04)
    run({"output": "c", "post": {"suffix": "same", "add": {"prior": {"flat": "lambda h: 0"}}}})
    assert table("c.post.same")["w0_fld"] == pytest.approx(table()["w0_fld"], abs=1e-3)


def test_a_chain_that_is_too_hot_is_refused():
    run(gaussian() | mcmc(300, temperature=1000))
    with pytest.raises(InputError, match=r"too few effective.*lower its `temperature`"):
        plot_chain("c")


def test_post_has_no_second_burn_in():
    run(gaussian() | mcmc(600))
    source = "c"
    for skip in (0.5, 0):
        added = {"prior": {f"flat{skip}": "lambda a: 0"}}
        run({"output": source, "post": {"suffix": "p", "skip": skip, "add": added}})
        source += ".post.p"
        assert Chain.open(source).samples.numrows == len(np.loadtxt(f"{source}.1.txt"))


def test_a_nested_sampler_has_no_burn_in():
    run(gaussian() | mcmc(30))
    for file in (Path("c.input.yaml"), Path("c.updated.yaml")):
        file.write_text(file.read_text().replace("mcmc:", "polychord:"))
    a = np.linspace(3.5, 0, 1000) * (-1) ** np.arange(1000)  # by rising likelihood
    rewrite((np.exp(-(a**2) / 2), a))
    assert table()["a"] == pytest.approx((0, 1), abs=0.01)
    with pytest.raises(InputError, match="Leave out --burn-in"):
        plot_chain("c", burn_in=0.3)


def test_a_chain_that_has_not_converged_gives_no_constraint(figures):
    run(gaussian() | mcmc(30))
    noise, ones = np.random.default_rng(0).normal(size=2000), np.ones(2000)
    rewrite((ones, np.linspace(9, 3, 2000) + noise / 10))
    assert "Let it run longer" in table()
    assert "NOT A CONSTRAINT" in figures[0].get_suptitle()
    for number in range(1, 81):  # many short chains, of which half are somewhere else
        rewrite(
            (ones[:25], noise.reshape(80, 25)[number - 1] + 4 * (number % 2)), f"c.{number}.txt"
        )
    assert "Let it run longer" in table()


def dark_energy(theory="Emulator", bounds=None, **params):
    return {
        "theory": block({theory: {"physics": "hmcode2020", "outside": "reject", "bounds": bounds}}),
        "likelihood": block({"CosmicShear": {"simulate": dict(SURVEY)}}),
        "params": PLANCK | {"log10T_heat_hmcode": 7.8, "shear_A_IA": 0} | params,
    }


def near(low, high, ref):
    return uniform(low, high) | {"ref": ref}


def weak(info):
    """So that the posterior fills the prior."""
    only(info["likelihood"])["simulate"] |= {"area": 1, "density": 0.2}
    return info


CUTS = {
    "below w0_fld = -2": {"w0_fld": near(-3, -0.5, -1)},
    "above w_early = -0.25": {"w0_fld": near(-1.2, -0.8, -1), "wa_fld": near(-1, 2, 0)},
    "below S8 = 0.1": {"ln_A_s_1e10": near(-3, 3, 2.5)},
    "above Omega_m = 0.95": {"omega_cdm": near(0.2, 0.3, 0.21), "h": 0.55},
}


@pytest.mark.slow
@pytest.mark.parametrize("edge", CUTS)
def test_a_posterior_that_a_trained_range_cuts_is_no_constraint(edge, figures):
    run(weak(dark_energy(**CUTS[edge])) | mcmc(1000))
    assert f"posterior {edge}. Run with `outside: class`" in table()
    assert "NOT A CONSTRAINT" in figures[0].get_suptitle()
    assert not figures[0].findobj(ContourSet)
    assert figures[0].findobj(lambda one: hasattr(one, "get_hatch") and one.get_hatch())


@pytest.mark.slow
def test_a_cut_outlives_a_change_of_theory_and_holds_on_class(classy):
    run(weak(dark_energy(**CUTS["above w_early = -0.25"])) | mcmc(1000))
    added = {"theory": block({"Emulator": {"outside": "class"}})}
    run({"output": "c", "post": {"suffix": "class", "add": added}})
    assert "w_early" in table("c.post.class")
    updated = Path("c.updated.yaml")
    updated.write_text(updated.read_text().replace(".Emulator:", ".CLASS:"))
    assert [*map(str, Chain.open("c").cuts)] == ["above w_early = -0.25"]


@pytest.mark.slow
def test_fisher_gives_no_errors_for_a_cut_posterior(figures):
    Path("run.yaml").write_text(yaml_dump(weak(dark_energy(**CUTS["below w0_fld = -2"]))))
    forecast = fisher("run.yaml")
    assert np.isnan([forecast.errors, forecast.mean, forecast.sd]).all()
    assert "below w0_fld = -2" in str(forecast)
    assert "NOT A CONSTRAINT" in figures[0].get_suptitle()


@pytest.mark.slow
@pytest.mark.parametrize("limit", ["prior", "bounds", "external"])
def test_a_range_that_the_user_has_too_is_no_cut(limit):
    bounds = {"w0_fld": [-1.5, 0]} if limit == "bounds" else None
    info = dark_energy(bounds=bounds, w0_fld=near(-1.5 if limit == "prior" else -3, -0.5, -1))
    if limit == "external":
        info["prior"] = {"mine": "lambda w0_fld: 0 if w0_fld > -1.5 else -np.inf"}
    run(weak(info) | mcmc(600))
    assert table()["w0_fld"] == pytest.approx((-1, 12**-0.5), abs=0.06)


@pytest.mark.slow
def test_densities_end_at_bounds_and_at_functions_of_a_prior():
    info = weak(dark_energy(bounds={"logA": [2.8, 3.2]}, ln_A_s_1e10=near(2, 4, 3)))
    info["params"] |= {"h": near(0.65, 0.75, 0.7), "inverse": {"derived": "lambda h: 1 / h"}}
    run(info | mcmc(2000))
    for name, ends in {"ln_A_s_1e10": (2.8, 3.2), "inverse": (1 / 0.75, 1 / 0.65)}.items():
        density = Chain.open("c").samples.get1DDensity(name)
        assert density.x[[0, -1]] == pytest.approx(ends, abs=2e-3)
        assert density.P[[0, -1]].min() > 0.5


@pytest.mark.slow
def test_users_names_and_labels_stay_text():
    shear = {"class": "kids_emu_likelihoods.CosmicShear", "simulate": SURVEY | {"statistic": "cl"}}
    names = ["des.y3", "hsc.y3", "DES/Y3", "des y3", "../$\\x$*"]
    info = dark_energy(h=near(0.65, 0.75, 0.7), n_s=near(0.9, 1, 0.95))
    info["likelihood"] = {name: shear | {"prefix": f"s{i}"} for i, name in enumerate(names)}
    del info["params"]["shear_A_IA"]
    info["params"] |= {f"s{i}_A_IA": 0 for i in range(len(names))}
    info["likelihood"]["triangle"] = {"class": "kids_emu_likelihoods.JLABinned"}
    info["params"]["h"]["latex"] = r"h_\textrm{mine}"
    info["params"]["n_s"]["latex"] = r"\nonsense{"
    run(info | mcmc(600))
    written = plot_chain("c")
    assert len({file.name.lower() for file in written}) == 3 + len(names)
    assert set(written[1:]) == set(Path().glob("*.png"))
    assert Path("c.des.y3.C_ell.png").exists()
    main(["compare", "c", "c", "-n", "20"])


def test_the_outputs_of_fisher_and_validate():
    Path("run.yaml").write_text(yaml_dump(gaussian(latex=r"\textrm{a} \nonsense")))
    main(["fisher", "run.yaml", "-o", "out/"])
    assert {file.name for file in Path("out").iterdir()} == {"fisher.covmat", "fisher.png"}
    with pytest.raises(SystemExit, match=r"End its name in \.png"):
        main(["validate", "halofit", "--figure", "errors.v2"])
