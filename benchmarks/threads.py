"""A KV-450 chain with BLAS's default threads and with one. Run: python benchmarks/threads.py"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cobaya.yaml import yaml_dump, yaml_load

from kids_emu_likelihoods.support.example_files import examples

VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
MPI = ["mpiexec", "--bind-to", "none", "--oversubscribe", "-n", str(os.cpu_count())]

info = yaml_load(examples()["kv450"])
info["sampler"] = {"mcmc": {"max_samples": 5000, "seed": 0, "measure_speeds": False}}
default = {name: value for name, value in os.environ.items() if name not in VARIABLES}
with tempfile.TemporaryDirectory() as folder:
    Path(folder, "run.yaml").write_text(yaml_dump(info))
    for launcher in ([], MPI) if shutil.which("mpiexec") else ([],):
        for label, environment in (
            ("default", default),
            ("one", default | dict.fromkeys(VARIABLES, "1")),
        ):
            start = time.perf_counter()
            command = [*launcher, sys.executable, "-m", "cobaya", "run", "-f", "run.yaml"]
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
            print(f"{'MPI' if launcher else 'alone'}, {label}: {time.perf_counter() - start:.1f} s")
