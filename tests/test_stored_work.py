"""Stored results are reused only while they are whole, and while nothing behind them changes."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cobaya.yaml import yaml_dump
from helpers import ROOT, example

from kids_emu_likelihoods.analysis.training import train
from kids_emu_likelihoods.comparison import compare
from kids_emu_likelihoods.cosmology.builds import build_fingerprint
from kids_emu_likelihoods.emulation.table import Table
from kids_emu_likelihoods.errors import InputError

MAIN = "from kids_emu_likelihoods.cli import main; main()"
# It stands for a change to CLASS's source, which leaves the version string as it was.
MODIFICATION = """
class Class(Class):
    def set(self, args):
        return super().set(dict(args) | ({change}))
"""
TINY = {
    "extra_args": {"non_linear": "halofit", "P_k_max_1/Mpc": 5},
    "ranges": {"omega_cdm": [0.1, 0.14], "ln_A_s_1e10": [2.8, 3.2]},
    "train": 12,
    "test": 1,
}
EXTERNAL = """from pathlib import Path

def like(w0_fld_copy):
    return float(Path("slope.txt").read_text()) * w0_fld_copy
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    Path(name).write_text(yaml_dump(content))
    return name


def kids_emu(*arguments, before="pass"):
    """In a process of its own, since one process can import only one classy."""
    command = [sys.executable, "-c", f"{before}; {MAIN}", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def build(classy, name, change="{}"):
    """A folder for `path`, laid out as CLASS's source is after compiling."""
    folder = Path(name, "build", "lib.any-{}.{}".format(*sys.version_info), "classy")
    folder.mkdir(parents=True)
    for file in Path(classy.__file__).parent.glob("[!_]*"):
        (folder / file.name).symlink_to(file)
    code = Path(classy.__file__).read_text() + MODIFICATION.format(change=change)
    (folder / "__init__.py").write_text(code)
    return str(Path(name).resolve())


@pytest.fixture(scope="module")
def stock_table(classy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stock")
    train(write(folder / "mine.yaml", TINY))
    return folder / "mine.table.npz"


@pytest.mark.slow
def test_train_refuses_the_table_of_another_class(classy, stock_table):
    shutil.copy(stock_table, ".")
    in_part = "{'N_ur': 3.2} if args.get('omega_cdm', 0) > 0.13 else {}"
    done = kids_emu("train", write("mine.yaml", TINY | {"path": build(classy, "mine", in_part)}))
    assert "does not reproduce: linear P(k) differs" in done.stderr
    assert not Path("mine.npz").exists()


@pytest.mark.slow
def test_another_build_of_the_same_class_keeps_finished_runs(classy, stock_table):
    """The table lacks six runs, which an interrupted command left, two of them damaged."""
    table = Table.load(stock_table)

    def save(name, runs):
        Table(**vars(table) | {"runs": runs}).save(file := Path(name))
        return file

    save("mine.table.npz", table.runs[6:])
    left = [save(f"mine.runs/{i}.npz", [run]) for i, run in enumerate(table.runs[:6])]
    left[0].write_bytes(b"")
    left[1].write_bytes(left[1].read_bytes()[:5000])
    counting = "'z_max_pk' in args and print(args['omega_cdm'], file=open('points.txt', 'a')) or {}"
    done = kids_emu("train", write("mine.yaml", TINY | {"path": build(classy, "same", counting)}))
    assert done.returncode == 0, done.stderr
    computed = set(np.loadtxt("points.txt"))
    assert {run.point["omega_cdm"] for run in table.runs[:2]} <= computed
    assert len(computed) <= 8
    assert len(Table.load(Path("mine.table.npz")).runs) == 13
    assert not Path("mine.runs").exists()


@pytest.mark.slow
def test_a_damaged_run_is_computed_again(classy):
    config = write("mine.yaml", TINY | {"extra_args": TINY["extra_args"] | {"h": 0.7}})
    interrupt = "from kids_emu_likelihoods.emulation import campaign; campaign.communicator = None"
    assert kids_emu("train", config, before=interrupt).returncode
    first, second, *_ = sorted(Path("mine.runs").iterdir())
    first.write_bytes(b"")
    second.write_bytes(second.read_bytes()[:-100])
    assert train(config)["training_points"] == 12


@pytest.mark.slow
def test_a_table_retrains_without_class(stock_table):
    shutil.copy(stock_table, ".")
    hide = "import sys; sys.modules['classy'] = None"
    done = kids_emu("train", write("mine.yaml", TINY), before=hide)
    assert done.returncode == 0, done.stderr


def test_a_path_without_class_is_refused(classy):
    with pytest.raises(InputError, match="nowhere` gives no compiled CLASS"):
        train(write("mine.yaml", TINY | {"path": "nowhere"}))


def test_the_fingerprint_follows_the_files_that_class_reads(classy):
    shutil.copytree(Path(classy.__file__).with_name("external") / "bbn", "own/external/bbn")
    Path("psd.dat").write_text("1")
    settings = {"base_path": "own", "ncdm_psd_filenames": "other.dat, psd.dat", "x": "y" * 5000}
    keys = [build_fingerprint(classy, settings)]
    for file in ("psd.dat", "own/external/bbn/sBBN.dat"):
        Path(file).write_text("2")
        keys.append(build_fingerprint(classy, settings))
    assert len(set(keys)) == 3
    assert build_fingerprint(classy, settings) == keys[-1]


def supernovae():
    mcmc = {"seed": 1, "Rminus1_stop": 0.05, "learn_every": 400, "measure_speeds": False}
    return example("jla_binned", output="sn", sampler={"mcmc": mcmc})


@pytest.mark.slow
def test_compare_computes_damaged_results_again_and_sees_another_class(classy):
    first = compare(write("run.yaml", info := supernovae()), samples=20)
    empty, cut, *whole = files = sorted(Path("sn.evaluations").iterdir())
    written = [file.stat().st_mtime_ns for file in whole]
    empty.write_text("")
    cut.write_text(cut.read_text()[:-9])
    again = compare("run.yaml", samples=20, force=True)
    assert first.passed
    assert again.overlap.chi2_spread == first.overlap.chi2_spread
    assert [file.stat().st_mtime_ns for file in whole] == written
    assert sorted(Path("sn.evaluations").iterdir()) == files

    (name,) = info["theory"]
    path = build(classy, "mine", "{'w0_fld': args['w0_fld'] - 0.1}")
    info["theory"][name] = (info["theory"][name] or {}) | {"path": path}
    done = kids_emu("compare", write("run.yaml", info), "-n", "20", "--force")
    assert done.returncode == 3, done.stderr
    assert not json.loads(Path("sn.compare.json").read_text())["passed"]


@pytest.mark.slow
@pytest.mark.lengthy
def test_compare_sees_a_change_in_another_likelihoods_data(classy, monkeypatch):
    Path("sloping.py").write_text(EXTERNAL)
    Path("slope.txt").write_text("0")
    monkeypatch.syspath_prepend(".")
    info = supernovae()
    info["likelihood"]["slope"] = "import_module('sloping').like"
    info["params"]["w0_fld_copy"] = {"value": "lambda w0_fld: w0_fld", "derived": False}
    assert compare(write("run.yaml", info), samples=20).overlap.chi2_spread.value < 0.01
    Path("slope.txt").write_text("3")
    assert compare("run.yaml", samples=20, force=True).overlap.chi2_spread.value < 0.01


@pytest.mark.slow
def test_a_damaged_batch_of_simulations_is_computed_again():
    pytest.importorskip("glass", reason="needs the sbi extra")
    from kids_emu_likelihoods.sbi.campaign import simulate
    from kids_emu_likelihoods.sbi.config import Config
    from kids_emu_likelihoods.sbi.prior import Prior

    text = (ROOT / "yaml/sbi.yaml").read_text().replace("nside: 64", "nside: 16")
    Path("sbi.yaml").write_text(text.replace("[10, 96]", "[4, 24]").replace("bands: 6", "bands: 3"))
    config = Config.read(Path("sbi.yaml"))
    arguments = config, Prior(config).design("train")[:2], "train", Path("kept")
    spectra = simulate(*arguments)
    next(Path("kept").iterdir()).write_bytes(b"")
    np.testing.assert_array_equal(simulate(*arguments), spectra)
