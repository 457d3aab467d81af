"""Wide priors, full disks, interruptions, shared folders, and threads."""

import gc
import json
import os
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from cobaya import get_model, run
from cobaya.yaml import yaml_dump
from helpers import example, only
from prior_sweep import RUNS, sweep

from kids_emu_likelihoods.analysis.chains import Chain
from kids_emu_likelihoods.cli import main

MAIN = "from kids_emu_likelihoods.cli import main; main()"
# A process started in the background inherits an ignored Ctrl-C, so this restores it.
INTERRUPTIBLE = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def with_room_for(size, *arguments):
    """`kids-emu` on a disk that fills once a file reaches `size` bytes."""
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"
    command = [sys.executable, "-c", f"{limit}; {MAIN}", *arguments]
    # `os.environ` lacks what MPI has set in this process, which would make the command a rank.
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ)
    assert done.returncode == 1
    assert "File too large" in done.stderr
    assert "Traceback" not in done.stderr


def moped():
    info = example("quickstart")
    return info | {"theory": {"kids_emu_likelihoods.MopedEmulator": only(info["theory"])}}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in RUNS if name != "euclid_like"])
def test_the_whole_prior_of_each_yaml(
    name, kv450_data, kids450_data, kids1000_data, cobaya_packages
):
    assert sweep(name, "Emulator", 300, packages_path=cobaya_packages) > 0.05


def test_the_whole_prior_on_moped_emulator():
    assert sweep("quickstart", "MopedEmulator", 300) > 0.05


@pytest.mark.slow
def test_memory_is_flat():
    model = get_model(example("quickstart"))
    points, used = model.prior.sample(1500, random_state=0), []
    tracemalloc.start()
    for part in np.split(points, 3):
        for point in part:
            model.logposterior(point)
        gc.collect()
        sys._clear_type_cache()  # it keeps a few thousand names, in an order that varies
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[2] - used[1] < 2000


@pytest.mark.slow
def test_compare_survives_an_interruption_and_a_full_disk(classy):
    main(["init", "jla_binned"])
    command, results = (
        ["compare", "jla_binned.yaml", "-n", "80"],
        Path("chains/jla_binned.evaluations"),
    )
    arguments = [sys.executable, "-c", f"{INTERRUPTIBLE}; {MAIN}", *command]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while process.poll() is None and len(list(results.glob("[!.]*"))) < 10:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert b"The same command resumes" in process.communicate(timeout=60)[1]
    kept = {file: file.stat().st_mtime_ns for file in results.glob("[!.]*")}
    with_room_for(40, *command)
    assert set(results.glob("[!.]*")) == set(kept)
    main(command)
    assert kept == {file: file.stat().st_mtime_ns for file in kept}
    assert json.loads(Path("chains/jla_binned.compare.json").read_text())["passed"]


def test_a_full_disk_leaves_the_old_file_whole():
    np.savez("galaxies.npz", z_edges=np.arange(5), likelihood=np.eye(4) + 1)
    command = ["nz", "galaxies.npz", "--sweeps", "200", "--force"]
    main(command)
    before = Path("galaxies.nz.npz").read_bytes()
    with_room_for(300, *command)
    assert Path("galaxies.nz.npz").read_bytes() == before
    assert len(list(Path().iterdir())) == 2


def test_a_chain_whose_last_row_was_cut_short():
    run(example("jla_binned", output="c", sampler={"mcmc": {"max_samples": 200}}))
    text = Path("c.1.txt").read_text()
    whole = Chain.open("c", 0).samples.samples
    Path("c.1.txt").write_text(text[:-45])
    np.testing.assert_array_equal(Chain.open("c", 0).samples.samples, whole[:-1])


@pytest.mark.slow
def test_two_runs_share_a_cache():
    Path("run.yaml").write_text(yaml_dump(moped()))
    code = """import cobaya
model = cobaya.get_model("run.yaml")
print(model.logpost(model.prior.reference(random_state=0)))"""
    settings = {"env": os.environ | {"KIDS_EMU_CACHE": "cache"}, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen([sys.executable, "-c", code], **settings) for _ in range(2)]
    first, second = (float(process.communicate()[0].split()[-1]) for process in processes)
    assert first == pytest.approx(second, abs=1e-3)
    assert len(list(Path("cache/surrogates").iterdir())) == 1


@pytest.mark.slow
def test_a_cache_that_cannot_be_written(monkeypatch, caplog):
    Path("file").touch()
    monkeypatch.setenv("KIDS_EMU_CACHE", "file/cache")
    assert only(get_model(moped()).theory).compressed
    assert "could not be kept" in caplog.text


@pytest.mark.slow
def test_blas_has_one_thread_during_a_run_only():
    code = """import os, numpy, scipy.linalg, cobaya, threadpoolctl
def state():
    return {n: v for n, v in os.environ.items() if "THREAD" in n}, threadpoolctl.threadpool_info()
before = state()
from kids_emu_likelihoods import *
assert state() == before
with cobaya.get_model("jla_binned.yaml"):
    assert {pool["num_threads"] for pool in state()[1] if pool["user_api"] == "blas"} == {1}
assert state() == before"""
    main(["init", "jla_binned"])
    environment = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
