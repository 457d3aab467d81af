"""Whole runs, as a user starts them."""

import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from cobaya import run
from cobaya.log import LoggedError
from helpers import example, only

from kids_emu_likelihoods.cli import main
from kids_emu_likelihoods.emulation.trained_files import load_emulator, shipped

# A process started in the background inherits an ignored Ctrl-C, so this one restores it.
INTERRUPTIBLE = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
RUN_SCRIPT = "from cobaya.run import run_script; run_script()"
COBAYA_RUN = [sys.executable, "-c", f"{INTERRUPTIBLE}; {RUN_SCRIPT}"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
def test_quickstart_recovers_its_truth_and_plots(capsys):
    main(["init"])
    run("quickstart.yaml", override={"sampler": {"kids_emu_likelihoods.Sampler": {"seed": 1}}})
    main(["plot", "chains/quickstart"])
    rows = Path("chains/quickstart.constraints.txt").read_text().splitlines()[1:]
    table = {name: np.array(values, float) for name, *values in map(str.split, rows)}
    for name, truth in {"S8": 0.76, "shear_A_IA": 1, "omega_cdm": 0.12}.items():
        assert table[name][3] < truth < table[name][4]
    assert 0.02 < table["S8"][1] < 0.04
    assert len(list(Path("chains").glob("*.png"))) == 3
    with pytest.raises(SystemExit, match="has no S9"):
        main(["plot", "chains/quickstart.1.txt", "--params", "S9"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["init"], "exists.*--force"),
        (["init", "kv"], "kv450"),
        (["plot", "none"], "no chain at none"),
    ],
)
def test_command_errors(arguments, message):
    Path("quickstart.yaml").write_text("mine")
    with pytest.raises(SystemExit, match=message):
        main(arguments)
    assert Path("quickstart.yaml").read_text() == "mine"


@pytest.mark.slow
def test_an_interrupted_chain_resumes():
    main(["init"])
    text = Path("quickstart.yaml").read_text()
    endless = text.replace(
        "kids_emu_likelihoods.Sampler:", "mcmc: {Rminus1_stop: 0, output_every: 50}"
    )
    Path("quickstart.yaml").write_text(endless)
    chain = Path("chains/quickstart.1.txt")
    with subprocess.Popen([*COBAYA_RUN, "quickstart.yaml"], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (chain.exists() and chain.stat().st_size > 50_000):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        try:
            process.wait(60)
        finally:
            process.kill()
    before = chain.read_text()
    more = {"sampler": {"mcmc": {"max_samples": before.count("\n") + 200}}}
    run("quickstart.yaml", resume=True, override=more)
    assert chain.read_text().startswith(before)
    assert chain.read_text().count("\n") > before.count("\n") + 100


def test_a_chain_does_not_resume_on_another_emulator_file():
    info = example("quickstart", output="chain", sampler={"mcmc": {"max_samples": 50}})
    only(info["theory"])["physics"] = shutil.copy(shipped()["hmcode2016"], "mine.npz")
    run(info)
    emulator = load_emulator("mine.npz")
    replace(emulator, bases={n: 1.001 * basis for n, basis in emulator.bases.items()}).save(
        Path("mine.npz")
    )
    with pytest.raises(LoggedError, match="Resuming not possible"):
        run(info, resume=True)
    with pytest.raises(LoggedError, match="emulator file or the data have changed"):
        run("chain.updated.yaml", resume=True)


def test_post_changes_an_option_and_keeps_the_overlap_rule(kv450_data, kids450_data):
    info = example(
        "kv450_halofit", output="chain", sampler={"mcmc": {"max_samples": 100, "seed": 0}}
    )
    run(info)

    def post(**added):
        return run({"output": "chain", "force": True, "post": {"suffix": "new", "add": added}})

    post(theory={"kids_emu_likelihoods.Emulator": {"bounds": {"sigma8": [0.1, 2]}}})
    assert Path("chain.post.new.1.txt").exists()
    nuisance = ("A_IA", "A_bary", "m", "A_noise1", "A_noise2", "A_noise3", "reset1", "reset2")
    with pytest.raises(LoggedError, match="KV450 measure the same"):
        post(
            likelihood={"kids_emu_likelihoods.KiDS450": None},
            params={f"kids450_{n}": 0 for n in nuisance},
        )
