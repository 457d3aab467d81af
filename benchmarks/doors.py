"""Each likelihood on each theory, through each way in. Run: python benchmarks/doors.py [NAME ...]

MontePython's column needs a checkout, named by KIDS_EMU_MONTEPYTHON, to which it adds our files.
"""

from timing import example_info, seconds_each, valid_points  # isort: skip
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from cobaya.yaml import yaml_dump

from kids_emu_likelihoods import THEORIES, Posterior
from kids_emu_likelihoods.montepython import install

KIDS = ["kv450", "kids450", "kids1000_cosebis", "kids1000_band_powers", "kids1000_xi"]
KIDS_EMU = ["-c", "from kids_emu_likelihoods.cli import main; main()"]


def wall(folder, *arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def through_cobaya_run(info, folder, steps):
    """Its Metropolis sampler with every parameter moving, or for CLASS its `evaluate`."""
    mcmc = {"max_samples": steps // 4, "measure_speeds": False, "Rminus1_stop": 0}
    mcmc["blocking"] = [[1, Posterior(info).names]]
    sampler = {"mcmc": mcmc} if steps > 100 else {"evaluate": {"N": steps}}
    (folder / "run.yaml").write_text(yaml_dump(info | {"sampler": sampler, "output": "run"}))
    command = ("-m", "cobaya", "run", "-f", "run.yaml")
    seconds = -wall(folder, *command, "--test") + wall(folder, *command)
    return seconds / np.loadtxt(folder / "run.1.txt", usecols=0).sum()


def through_montepython(name, theory, folder, steps):
    checkout = os.environ.get("KIDS_EMU_MONTEPYTHON")
    if not checkout or theory == "MopedEmulator":
        return np.nan
    install(checkout)
    if not (example := Path(checkout, "input", f"kids_emu_{name}.param")).exists():
        return np.nan
    (folder / "run.param").write_text(example.read_text().replace("'Emulator'", repr(theory), 1))
    command = [*KIDS_EMU, "montepython", checkout, "run", "-p", "run.param", "--silent"]
    command += ["-j", "global", "--update", "0", "-f", "0.1"]
    few, many = (wall(folder, *command, "-o", f"out{n}", "-N", str(n)) for n in (1, 1 + steps))
    return (many - few) / steps


def doors(name, theory):
    slow = theory == "CLASS"
    count = 1000 if not slow else 100 if name.startswith("jla") else 1
    info = example_info(name, theory)
    posterior = Posterior(info)
    points = np.array(valid_points(Posterior(example_info(name)).model, count))
    with tempfile.TemporaryDirectory() as folder:
        seconds = [
            through_cobaya_run(info, Path(folder), count if slow else 10_000),
            seconds_each(posterior.model.logposterior, points, 1 if slow else 5),
            np.nan if slow else seconds_each(posterior, [points], 5) / count,
            through_montepython(name, theory, Path(folder), count if slow else 3000),
        ]
    cells = (
        "—" if np.isnan(s) else f"{1e3 * s:.3g}" if s < 1 else f"{1e3 * s:.0f}" for s in seconds
    )
    print(f"{name:22}{theory:15}" + "".join(f"{cell:>13}" for cell in cells), flush=True)


def commands():
    data = Path(__file__).resolve().parents[1] / "data"
    with tempfile.TemporaryDirectory() as folder:
        for physics in ("hmcode2016", "hmcode2020"):
            seconds = wall(folder, *KIDS_EMU, "train", data / f"{physics}.yaml", "-o", physics)
            print(f"kids-emu train {physics}, after CLASS: {seconds:.1f} s")
        for name in KIDS:
            wall(folder, *KIDS_EMU, "init", name)
            print(
                f"kids-emu fisher {name}: {wall(folder, *KIDS_EMU, 'fisher', f'{name}.yaml'):.1f} s"
            )
        wall(folder, *KIDS_EMU, "init", "jla_binned")
        wall(folder, "-m", "cobaya", "run", "jla_binned.yaml")
        for samples in ("30", "300") if find_spec("classy") else ():
            seconds = wall(folder, *KIDS_EMU, "compare", "jla_binned.yaml", "-f", "-n", samples)
            print(f"kids-emu compare jla_binned, {samples} samples: {seconds:.1f} s")


if __name__ == "__main__":
    titles = ("cobaya-run", "get_model", "a batch", "MontePython")
    print(f"{'ms for one point':37}" + "".join(f"{title:>13}" for title in titles))
    for name in sys.argv[1:] or ["quickstart", *KIDS, "jla_binned"]:
        for theory in THEORIES:
            if theory != "CLASS" or find_spec("classy"):
                doors(name, theory)
    if not sys.argv[1:]:
        commands()
