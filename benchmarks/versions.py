"""This checkout beside an earlier commit and the peers. Run: python benchmarks/versions.py [COMMIT]

Each version runs in a process of its own, on its own yamls.
"""

from timing import example_info, example_model, nuisance_steps, seconds_each, valid_points  # isort: skip
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import steps
from cobaya.yaml import yaml_dump
from timing import example_file

ROOT = Path(__file__).resolve().parents[1]
VERSION_0_2 = "e323d17"
EUCLID = next(iter(example_info("euclid_like")["likelihood"].values()))["simulate"]
CASES = {
    "kv450": ("kv450",),
    "kv450, MopedEmulator": ("kv450", "MopedEmulator"),
    "kv450_halofit": ("kv450_halofit",),
    "kids450": ("kids450",),
    "kids450, MopedEmulator": ("kids450", "MopedEmulator"),
    "kids450, nz_average: 100": ("kids450", "Emulator", {"nz_average": 100}),
    "kids1000_cosebis": ("kids1000_cosebis",),
    "kids1000_xi": ("kids1000_xi",),
    "kids_legacy": ("kids_legacy",),
    "kids_legacy, MopedEmulator": ("kids_legacy", "MopedEmulator"),
    "des_y3_kids1000": ("des_y3_kids1000",),
    "des": ("des",),
    "des_tatt": ("des_tatt",),
    "multiprobe": ("multiprobe",),
    "jla_binned": ("jla_binned",),
    "euclid_like, 5,500 points": ("euclid_like", "Emulator", {"simulate": EUCLID | {"bands": 100}}),
}


def timings():
    """The ms of a step, of a step in the nuisance parameters alone, and of a point in a batch."""
    from kids_emu_likelihoods import Posterior

    found = {}
    for label, (name, *rest) in CASES.items():
        if not example_file(name).exists():
            continue
        theory, options = (*rest, *("Emulator", {})[len(rest) :])
        posterior = Posterior(example_info(name, theory, **options))
        found[label] = of_posterior(posterior)
    sys.path.append(str(ROOT / "tests"))
    from made_up_jla import make_up_jla

    with tempfile.TemporaryDirectory() as packages:
        make_up_jla(Path(os.environ["KIDS_EMU_DATA"], "jla_partial"), Path(packages))
        found["jla"] = of_posterior(Posterior(example_info("jla") | {"packages_path": packages}))
    return found


def of_posterior(posterior):
    model = posterior.model
    points = np.array(valid_points(model, 128))
    return [
        1e3 * seconds_each(model.logposterior, points, 9),
        1e3 * seconds_each(model.logposterior, nuisance_steps(model, points), 9),
        1e3 * seconds_each(posterior, [points], 5) / len(points),
    ]


def start_up(folder, environment):
    """The seconds and MB of `cobaya-run` on KV-450 for one point, with a cold cache and a warm."""
    run = example_info("kv450") | {"sampler": {"evaluate": None}, "output": "run", "force": True}
    Path(folder, "run.yaml").write_text(yaml_dump(run))
    command, found = [sys.executable, "-m", "cobaya", "run", "run.yaml"], []
    for _ in ("cold", "warm"):
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        found.append(f"{time.perf_counter() - start:.1f} s and {usage.ru_maxrss / 1024:.0f} MB")
    return "{} cold, {} warm".format(*found)


def main(commit):
    with tempfile.TemporaryDirectory() as earlier:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
        results = []
        for label, source in (("this checkout", ROOT), (commit, earlier)):
            with tempfile.TemporaryDirectory() as cache:
                own = os.environ | {"PYTHONPATH": str(source), "KIDS_EMU_CACHE": cache}
                own["BENCHMARKED_CHECKOUT"] = str(source)
                subprocess.run([sys.executable, "-m", "compileall", "-q", source], check=True)
                print(f"Start-up of {label}: {start_up(cache, own)}", flush=True)
                output = subprocess.check_output([sys.executable, __file__, "--json"], env=own)
                results.append(json.loads(output.splitlines()[-1]))
    print(f"{f'ms now, and at {commit}':28}{'step':>18}{'nuisance only':>18}{'in a batch':>18}")
    for label in results[0]:
        pairs = zip(*(result.get(label, [np.nan] * 3) for result in results), strict=True)
        print(f"{label:28}" + "".join(f"{now:10.3f}{then:8.3f}" for now, then in pairs))
    steps.beside_peers(example_model("kv450"))


if __name__ == "__main__":
    if sys.argv[1:] == ["--json"]:
        print(json.dumps(timings()))
    else:
        main(*sys.argv[1:] or [VERSION_0_2])
