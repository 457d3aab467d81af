"""`kids-emu train` and `validate`, on real CLASS with tiny designs."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import yaml
from cobaya.log import LoggedError
from helpers import ROOT, block, example, model, only, uniform
from hypothesis import given
from hypothesis import strategies as st

from kids_emu_likelihoods.analysis.training import train
from kids_emu_likelihoods.cli import main
from kids_emu_likelihoods.emulation.packing import pack, unpack
from kids_emu_likelihoods.emulation.table import Table
from kids_emu_likelihoods.errors import InputError

TRAIN = [sys.executable, "-c", "from kids_emu_likelihoods.cli import main; main()", "train"]
# Without massive neutrinos and with a low k_max, a run takes a fraction of a second.
SETTINGS = {"non_linear": "halofit", "P_k_max_1/Mpc": 20, "omega_b": 0.022, "h": 0.7, "n_s": 0.96}
TINY = {
    "extra_args": SETTINGS,
    "ranges": {"omega_cdm": [0.1, 0.14], "ln_A_s_1e10": [2.8, 3.2]},
    "train": 12,
    "test": 2,
}
SHEAR = {"CosmicShear": {"simulate": True}}
PRIORS = {"omega_cdm": uniform(0.1, 0.14), "ln_A_s_1e10": uniform(2.8, 3.2), "shear_A_IA": 0.5}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    Path(name).write_text(yaml.safe_dump(content, sort_keys=False))
    return name


def against_class(file, params=PRIORS, point=(0.117, 3.05)):
    runs = [model({theory: {"physics": file}}, SHEAR, params) for theory in ("Emulator", "CLASS")]
    return [run.logposterior(point) for run in runs]


@pytest.mark.slow
def test_kill_resume_extend_and_use(classy, capsys):
    write("mine.yaml", TINY)
    with subprocess.Popen([*TRAIN, "mine.yaml"], start_new_session=True) as process:
        while process.poll() is None and len(list(Path().glob("mine.runs/[!.]*"))) < 3:
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGKILL)
    finished = len(list(Path().glob("mine.runs/[!.]*")))
    assert 3 <= finished < 14 and not Path("mine.npz").exists()

    main(["train", "mine.yaml"])
    assert f"{finished}/14" in capsys.readouterr().err
    before = Table.load(Path("mine.table.npz"))
    with pytest.raises(SystemExit, match=r"mine\.npz exists.*--force"):
        main(["train", "mine.yaml"])

    record = train(write("mine.yaml", TINY | {"train": 16}), force=True)
    assert record["training_points"] == 16
    assert "0/4" in capsys.readouterr().err
    after = Table.load(Path("mine.table.npz"))
    assert all((after.find(run.point).ln_boost == run.ln_boost).all() for run in before.runs)

    fast, exact = against_class("mine.npz")
    assert fast.loglike == pytest.approx(exact.loglike, rel=0.01)
    main(["validate", "mine.npz"])
    assert "mismatch, a simulated survey" in capsys.readouterr().out
    assert Path("mine.validation.png").exists()
    with pytest.raises(InputError, match="other extra_args"):
        train(write("mine.yaml", TINY | {"extra_args": SETTINGS | {"h": 0.71}}), force=True)


@pytest.mark.lengthy
@pytest.mark.slow
def test_two_mpi_ranks_train_a_model_with_its_own_background(classy, mpiexec):
    decaying = {"extra_args": SETTINGS | {"omega_cdm": 0.09, "omega_ini_dcdm": 0.03}}
    ranges = {"Gamma_dcdm": [10, 80], "ln_A_s_1e10": [2.8, 3.2]}
    write("dcdm.yaml", TINY | decaying | {"ranges": ranges})
    mpiexec(*TRAIN, "dcdm.yaml")
    params = {name: uniform(*limits) for name, limits in ranges.items()}
    params |= {"shear_A_IA": 0.5, "Omega_m": None, "S8": None}
    fast, exact = against_class("dcdm.npz", params, (50, 3.05))
    assert fast.derived == pytest.approx(exact.derived, rel=3e-4)
    assert fast.loglike == pytest.approx(exact.loglike, rel=0.01)


@pytest.mark.slow
def test_settings_and_ranges_come_from_a_run(classy):
    params = PRIORS | {"H0": 70, "omega_b": 0.022, "n_s": 0.96}
    theory = {"classy": {"extra_args": {"non_linear": "halofit", "P_k_max_1/Mpc": 20}}}
    write("run.yaml", {"theory": theory, "likelihood": block(SHEAR), "params": params})
    train(write("mine.yaml", {"run": "run.yaml", "train": 12, "test": 1}))
    fast, exact = against_class("mine.npz", params)
    assert fast.loglike == pytest.approx(exact.loglike, rel=0.01)
    with pytest.raises(LoggedError, match="has H0 = 70"):
        against_class("mine.npz", params | {"H0": 71})


@pytest.mark.slow
def test_points_where_class_fails_are_listed(classy, caplog):
    ranges = {"omega_b": [0.02, 0.1], "ln_A_s_1e10": [2.8, 3.2]}
    settings = {"non_linear": "halofit", "P_k_max_1/Mpc": 5}
    with pytest.raises(InputError, match="CLASS finished only"):
        train(write("mine.yaml", TINY | {"ranges": ranges, "extra_args": settings}))
    assert "unrealistic high value omega_b" in caplog.text
    assert Table.load(Path("mine.table.npz")).runs


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"points": 5}, "no entry 'points'"),
        ({"train": 5}, "adds up to 5"),
        ({"train": 10**6}, "from 1 to 20000"),
        ({"ranges": {"omega_cdm": [0.1, 0.14]}}, "one of ln_A_s_1e10"),
        ({"ranges": {"omega_cdm": [0.2, 0.1], "S8": [0.7, 0.9]}}, "low < high"),
        ({"ranges": {"omega_cdm": [0, 0.1], "S8": [0.7, 0.9]}}, "must not reach zero"),
        ({"ranges": {"h": [0.6, 0.8], "S8": [0.7, 0.9]}}, "h and h"),
        ({"ranges": {"omega_cmd": [0.1, 0.2], "S8": [0.7, 0.9]}}, "CLASS refuses.*omega_cmd"),
        ({"extra_args": {}}, "non_linear"),
        ({"regressor": "forest"}, "gp, zero_mean_gp, pico"),
        ({"target": "moped"}, "needs `run`"),
        ({"run": "absent.yaml"}, "absent.yaml cannot be read"),
    ],
)
def test_a_bad_config_is_refused_before_class_starts(classy, change, message):
    with pytest.raises(InputError, match=message):
        train(write("mine.yaml", TINY | change))
    assert [path.name for path in Path().iterdir()] == ["mine.yaml"]


@pytest.mark.lengthy
@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "tolerance"), [("moped", 0.1), ("band_powers", 0.1), ("log_likelihood", 3)]
)
def test_likelihood_targets_from_the_shipped_class_runs(
    kids450_data, classy, tmp_path, target, tolerance
):
    (checked := tmp_path.parent / "halofit.runs").mkdir(exist_ok=True)
    Path("mine.runs").symlink_to(checked)  # so that CLASS is checked against the table only once
    shutil.copy(ROOT / "data/halofit.table.npz", "mine.table.npz")
    config = yaml.safe_load((ROOT / "data/halofit.yaml").read_text())
    config["regions"]["core"] |= {"train": 500, "test": 5}
    config["regions"]["wide"] |= {"train": 60, "test": 5}
    info = example("kids450")
    train(write("mine.yaml", config | {"run": write("run.yaml", info), "target": target}))

    options = only(info["theory"]) | {"physics": "mine.npz"}
    learned = model(
        {"MopedEmulator": options | {"compression": "file"}}, info["likelihood"], info["params"]
    )
    full = model({"Emulator": options}, info["likelihood"], info["params"])
    random = np.random.default_rng(0)
    points = [full.get_valid_point(100, random_state=random)[0] for _ in range(50)]
    difference = np.array([2 * (learned.logpost(x) - full.logpost(x)) for x in points])
    assert 0 < np.median(np.abs(difference)) < tolerance
    with pytest.raises(LoggedError, match="needs a trained file with a surrogate"):
        model(
            {"MopedEmulator": options | {"compression": "file"}},
            {"KiDS450": {"bins": [2, 3]}},
            info["params"],
        )


@given(st.integers(0, 1000), st.floats(0.01, 100))
def test_packing_keeps_every_value_to_its_quantum(seed, scale):
    values = scale * np.random.default_rng(seed).standard_normal((2, 7, 9))
    np.testing.assert_allclose(unpack(pack(values, 1e-5), 1e-5), values, rtol=0, atol=5.01e-6)
