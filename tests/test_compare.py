"""`kids-emu compare`, as a user runs it."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from cobaya import run
from cobaya.yaml import yaml_dump
from helpers import PLANCK, block, example, mismatch, uniform

from kids_emu_likelihoods.analysis.chains import Chain
from kids_emu_likelihoods.cli import main
from kids_emu_likelihoods.comparison import compare, compare_chains
from kids_emu_likelihoods.emulation.trained_files import load_emulator

MCMC = {"mcmc": {"seed": 1, "Rminus1_stop": 0.05, "learn_every": 400, "measure_speeds": False}}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(info, name="run.yaml"):
    Path(name).write_text(yaml_dump(info))
    return name


def supernovae(**changes):
    return example("jla_binned", output="sn", sampler=MCMC) | changes


def shear(theory, output, **options):
    survey = {"nz": {"edges": [0.1, 0.6, 1.2]}, "physics": "hmcode2016"}
    return {
        "theory": block({theory: {"physics": "hmcode2016"} | options}),
        "likelihood": block({"CosmicShear": {"simulate": survey}}),
        "params": {n: v for n, v in PLANCK.items() if n != "ln_A_s_1e10"}
        | {"S8": uniform(0.5, 1) | {"proposal": 0.02, "ref": 0.76}, "sigma8": None}
        | {"shear_A_IA": uniform(-3, 3) | {"proposal": 0.5}},
        "sampler": {"kids_emu_likelihoods.Sampler": {"seed": 1, "effective_samples": 3000}},
        "output": output,
    }


def poor_emulator():
    """Its non-linear power is 10% too high."""
    emulator = load_emulator("hmcode2016")
    smooth = emulator.bases["smooth"].copy()
    smooth[0] += 0.1
    replace(emulator, bases={**emulator.bases, "smooth": smooth}).save(Path("poor.npz"))
    return "poor.npz"


@pytest.mark.slow
def test_reweighting_passes_reuses_and_overwrites_nothing(classy, capsys):
    command = ["compare", written(supernovae()), "-n", "30"]
    main(command)
    assert "PASSED" in capsys.readouterr().out
    report = json.loads(Path("sn.compare.json").read_text())
    assert abs(report["params"]["w0_fld"]["shift"]["value"]) < 1e-3
    assert report["speed_up"] > 10
    assert Path("sn.compare.png").stat().st_size > 10_000
    with pytest.raises(SystemExit, match=r"sn\.compare\.json exists.*--force"):
        main(command)

    kept = {f: f.stat().st_mtime_ns for f in (*Path("sn.evaluations").iterdir(), Path("sn.1.txt"))}
    main([*command[:-1], "36", "--force"])
    main(["compare", "sn", "-n", "36", "-o", "report/"])
    assert json.loads(Path("report/compare.json").read_text())["passed"]
    assert kept == {file: file.stat().st_mtime_ns for file in kept}
    assert len(list(Path("sn.evaluations").iterdir())) <= 36

    changed = supernovae()
    changed["params"]["h"] = 0.68
    with pytest.raises(SystemExit, match=r"from another run: h: value is 0\.7 and 0\.68"):
        main(["compare", written(changed), "--force"])


@pytest.mark.slow
def test_the_evidence_is_the_integral_on_a_grid(classy):
    result = compare(written(supernovae()), samples=20)
    model = run(supernovae(output=None, sampler={"evaluate": None}))[1].model
    x = (np.arange(100) + 0.5) / 100
    grid = [model.loglike([0.001 + 0.599 * a, -2 * b], return_derived=False) for a in x for b in x]
    assert result.ln_evidence.value == pytest.approx(np.log(np.mean(np.exp(grid))), abs=0.15)


@pytest.mark.slow
def test_full_runs_a_chain_on_class(classy):
    info = supernovae(sampler={"mcmc": {"seed": 1, "max_samples": 300, "Rminus1_stop": 0}})
    info["params"]["w0_fld"] = -1
    result = compare(written(info), full=True)
    assert result.passed
    assert result.overlap.chi2_spread.value < 1e-3
    assert "sn.covmat" in Path("sn_class.input.yaml").read_text()


@pytest.mark.slow
def test_under_mpi(classy, mpiexec):
    code = "from kids_emu_likelihoods.cli import main; main()"
    mpiexec(sys.executable, "-c", code, "compare", written(supernovae()), "-n", "20")
    assert json.loads(Path("sn.compare.json").read_text())["passed"]
    assert Path("sn.2.txt").exists()


@pytest.mark.lengthy
@pytest.mark.slow
def test_a_poor_emulator_fails_against_class(classy, capsys):
    info = shear("MopedEmulator", "poor", physics=poor_emulator())
    with pytest.raises(SystemExit) as stop:
        main(["compare", written(info), "-n", "20"])
    assert stop.value.code == 3
    assert "FAILED" in capsys.readouterr().out
    assert (
        json.loads(Path("poor.compare.json").read_text())["params"]["S8"]["shift"]["value"] < -0.2
    )


@pytest.mark.slow
def test_two_chains():
    run(shear("Emulator", "good"))
    run(shear("MopedEmulator", "moped"))
    run(shear("Emulator", "poor", physics=poor_emulator()))
    assert compare_chains("moped", "good").passed
    result = compare_chains("poor", "good", output="other")
    assert any("S8 moves by -" in failure for failure in result.failures)
    # Between two Gaussians of one shape, KL is half the mismatch of their means.
    poor, good = (Chain.open(name).samples for name in ("poor", "good"))
    apart = mismatch(poor.getMeans()[:2] - good.getMeans()[:2], good.cov([0, 1]))
    assert result.overlap.kl_divergence.value == pytest.approx(apart / 2, rel=0.5)
    assert not result.at_edges


@pytest.mark.slow
def test_a_posterior_that_a_trained_range_cuts_fails():
    info = shear("Emulator", "edge", outside="reject")
    info["params"]["h"] = uniform(0.8, 0.95) | {"ref": 0.82, "proposal": 0.02}
    run(info)
    result = compare_chains("edge", "edge")
    assert set(result.at_edges) == {"h"}
    assert not result.passed
    assert "above h = 0.85" in str(result)
    assert "outside: class" in json.loads(Path("edge.compare.json").read_text())["failures"][0]


@pytest.mark.slow
def test_tempered_and_post_processed_chains(classy):
    run(supernovae())
    hot = {"mcmc": MCMC["mcmc"] | {"temperature": 3, "Rminus1_stop": 0.01}}
    run(supernovae(output="hot", sampler=hot))
    for pair in (("hot", "sn"), ("sn", "hot")):
        result = compare_chains(*pair)
        assert result.passed
        assert result.overlap.chi2_spread.value < 1e-3
        np.testing.assert_allclose(result.difference.width_ratio.value, 1, atol=0.15)
    added = {"prior": {"low": "lambda Omega_m: -Omega_m"}}
    run({"output": "hot", "post": {"suffix": "low", "skip": 0.3, "add": added}})
    assert compare("hot.post.low", samples=20).passed


@pytest.mark.slow
def test_what_cannot_be_compared():
    run(supernovae())
    run(supernovae(output="short", sampler={"mcmc": {"seed": 1, "max_samples": 60}}))
    fewer = supernovae(output="fewer")
    fewer["params"]["w0_fld"] = -1
    run(fewer)
    for bins, name in (([1, 2], "both"), ([2], "one")):
        info = shear("Emulator", name) | {"sampler": {"mcmc": {"max_samples": 30}}}
        info["likelihood"]["kids_emu_likelihoods.CosmicShear"]["bins"] = bins
        run(info)
    shutil.copy("sn.input.yaml", "class.yaml")
    Path("class.yaml").write_text(Path("class.yaml").read_text().replace(".Emulator", ".CLASS"))
    for arguments, message in [
        (["sn", "short"], "short has too few effective samples"),
        (["sn", "fewer"], "different parameters or data: w0_fld: prior"),
        (["both", "one"], "different parameters or data: .*bins"),
        (["sn", "short", "--full"], "one yaml file"),
        (["none"], "cannot be read as yaml"),
        (["class.yaml"], "no emulator to check"),
        ([written(supernovae(output=None))], "needs a `sampler`, and an `output`"),
        (["sn", "sn", "--workers", "0"], "`workers` must be"),
    ]:
        with pytest.raises(SystemExit, match=message):
            main(["compare", *arguments])
