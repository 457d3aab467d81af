"""The examples in the documentation."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from cobaya.yaml import yaml_load
from conftest import survey_folder
from helpers import HMCODE, PLANCK, ROOT, model

from kids_emu_likelihoods.cli import parser
from kids_emu_likelihoods.emulation.config import TrainingConfig

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.slow
def test_the_python_page(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    assert names["many"].shape == (30, 3, 100)
    assert names["EE"].shape == (2, 2, 50)
    assert (names["slope"] > 0).all()
    assert names["fisher_matrix"].shape == 2 * (len(names["moped"].names),)


@pytest.mark.slow
def test_the_samplers_page(monkeypatch):
    monkeypatch.chdir(ROOT)
    exec(*blocks("sampler.md", "python"), names := {})
    assert names["results"]["diagnostics"]["effective_samples"] >= 20_000


def test_measuring_a_catalogue(tmp_path, monkeypatch):
    healpy = pytest.importorskip("healpy", reason="needs the sbi extra")
    monkeypatch.chdir(tmp_path)
    healpy.write_map("mask.fits", np.ones(12 * 64**2), dtype=float)
    ra, dec, e1, e2 = np.random.default_rng(0).uniform(-1, 1, (4, 1000))
    exec(
        *blocks("sbi.md", "python"),
        {"ra": ra, "dec": dec, "e1": e1, "e2": e2, "bin": 1 + np.arange(1000) % 5},
    )
    assert np.loadtxt("spectra.txt").shape == (15 * 6,)


@pytest.mark.slow
def test_the_options_of_ones_own_survey():
    from_file, _, _, simulated = map(yaml_load, blocks("your-own-survey.md", "yaml"))
    (options,) = from_file["likelihood"].values()
    four_bins = {"file": None, "simulate": {"nz": {"edges": [0.2, 0.4, 0.6, 0.9, 1.3]}}}
    cut = model({"Emulator": HMCODE}, {"CosmicShear": options | four_bins}, PLANCK)
    assert cut.prior.d() == 1 + 4 + 4
    spelt_out, default = (
        model({"Emulator": HMCODE}, likelihood, PLANCK).logpost([0.3])
        for likelihood in (simulated, {"CosmicShear": {"simulate": True}})
    )
    assert spelt_out == default


def test_two_surveys():
    info = yaml_load(blocks("your-own-survey.md", "yaml")[1])
    for options in info["likelihood"].values():
        options |= {"file": None, "simulate": True}
    both = model({"Emulator": HMCODE}, info["likelihood"], PLANCK | info["params"])
    alone = model({"Emulator": HMCODE}, {"CosmicShear": {"simulate": True}}, PLANCK)
    assert both.loglike([0.3])[0] == pytest.approx(2 * alone.loglike([0.3])[0])


def test_covariances_and_templates(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("m_covariance.txt", 1e-4 * np.eye(2))
    np.savetxt("leakage.txt", np.full(3 * 18, 1e-6))
    (options,) = yaml_load(blocks("your-own-survey.md", "yaml")[2]).values()
    two_bins = {"file": None, "simulate": {"nz": {"edges": [0.1, 0.6, 1.2]}}}
    run = model({"Emulator": HMCODE}, {"CosmicShear": options | two_bins}, PLANCK)
    assert {"shear_uz2", "shear_um2", "shear_psf_leakage"} < set(run.prior.params)


def test_the_alignments_page():
    survey_folder("kids_legacy")
    info = yaml_load(*blocks("alignments.md", "yaml"))
    run = model(
        {"Emulator": {"physics": "hmcode2020"}},
        info["likelihood"],
        PLANCK | info["params"] | {"log10T_heat_hmcode": 7.8},
    )
    assert {"des_b_TA", "legacy_eta_IA"} < set(run.prior.params)


def test_the_training_config():
    config = TrainingConfig.parse("wcdm", yaml_load(*blocks("training.md", "yaml")))
    assert config.physics.inputs == ["omega_cdm", "h", "w0_fld"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for line in "".join(blocks(page, "sh")).splitlines():
        for command in re.findall(r"kids-emu ([^#&]*)", line):
            assert parser().parse_args(shlex.split(command)).run
        for file in re.findall(r"\b(?:yaml|data)/\S+\.yaml", line):
            assert (ROOT / file).exists()
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = Path(page.parent, file) if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
