"""Cobaya's other samplers and commands."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cobaya import get_model, run
from cobaya.yaml import yaml_dump
from helpers import example
from scipy.optimize import minimize

import kids_emu_likelihoods
from kids_emu_likelihoods import LIKELIHOODS, THEORIES


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cobaya(*arguments):
    command = [sys.executable, "-m", "cobaya", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.slow
def test_the_minimiser_copes_with_a_best_fit_on_the_edge_of_bounds(kids450_data):
    info = example("kids450")
    found = run(info | {"sampler": {"minimize": {"seed": 0}}})[1].products()["minimum"]
    assert 1.7 <= found["ln_A_s_1e10"] <= 5

    # The same posterior in coordinates whose prior is a box, and another minimiser.
    del info["params"]["ln_S8"], info["params"]["S8"]
    info["params"]["ln_A_s_1e10"] = {"prior": {"min": 1.7, "max": 5}, "ref": 2}
    model = get_model(info)
    low, high = model.prior.bounds(0.9999).T
    start = (model.prior.reference(random_state=0) - low) / (high - low)
    edges = [(1e-9, 1 - 1e-9)] * len(low)
    best = minimize(lambda u: -model.logpost(low + u * (high - low)), start, bounds=edges)
    assert found["minuslogpost"] < best.fun - np.log(3.3 / 6.6) + 0.3


def test_polychord_gives_the_evidence():
    pytest.importorskip("pypolychord", reason="needs PolyChord")
    sampler = {"polychord": {"path": "global", "nlive": 200, "seed": 1}}
    found = run(example("jla_binned", sampler=sampler, output="nested"))[1].products()
    # The integral on a grid, as in test_compare.py.
    assert found["logZ"] == pytest.approx(-19.61, abs=4 * found["logZstd"])


@pytest.mark.slow
def test_two_mpi_ranks_resume(mpiexec):
    lengths = []
    for samples in (200, 400):
        sampler = {"mcmc": {"max_samples": samples, "Rminus1_stop": 0}}
        Path("run.yaml").write_text(yaml_dump(example("quickstart", sampler=sampler, output="c")))
        mpiexec(sys.executable, "-m", "cobaya", "run", "-r", "run.yaml")
        lengths.append([Path(f"c.{rank}.txt").read_text() for rank in (1, 2)])
    for before, after in zip(*lengths, strict=True):
        assert after.startswith(before)
        assert len(after) > 1.5 * len(before)


@pytest.mark.parametrize("name", [*THEORIES, *LIKELIHOODS])
def test_doc_and_bib(name, capsys):
    from cobaya.bib import bib_script
    from cobaya.doc import doc_script

    doc_script([f"kids_emu_likelihoods.{name}"])
    assert ("physics:" if name in THEORIES else "stop_at_error:") in capsys.readouterr().out
    # Cobaya takes a public class attribute for one more option.
    for base in getattr(kids_emu_likelihoods, name).__mro__:
        if base.__module__.startswith("kids_emu_likelihoods"):
            assert not base.get_class_options()
    bib_script([f"kids_emu_likelihoods.{name}"])
    assert capsys.readouterr().out.count("@") >= (1 if name == "CosmicShear" else 2)


def test_install_finds_everything_that_a_yaml_needs(kv450_data, cobaya_packages):
    Path("run.yaml").write_text(yaml_dump(example("multiprobe")))
    output = cobaya("install", "run.yaml", "--test", "--no-set-global", "-p", cobaya_packages)
    assert "All requested components' dependencies correctly installed" in output
