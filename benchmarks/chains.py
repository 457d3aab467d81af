"""Start-up, time to convergence and memory of `cobaya-run` on the shipped yamls.

`jla` runs only if it is named, since it needs a download.
Run: python benchmarks/chains.py [--repeats N] [--theory MopedEmulator] [NAME ...]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import timing  # noqa: F401  (one core)

from kids_emu_likelihoods.support.example_files import copy_example, examples


def cobaya_run(file, *flags):
    """The wall time in seconds and the peak memory in MB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "cobaya", "run", "--force", *flags, file.name]
    process = subprocess.Popen(command, cwd=file.parent, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{file.name} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def headline(prefix):
    """From another process, so that this one stays small and children's memory is their own."""
    code = (
        "import sys; from kids_emu_likelihoods.analysis.chains import Chain;"
        "s = Chain.open(sys.argv[1]).samples;"
        "p = 'S8' if 'S8' in s.getParamNames().list() else 'Omega_m';"
        "print(f'{p} = {s.mean(p):.4f} ± {s.std(p):.4f},{s.getEffectiveSamples(p):.0f}')"
    )
    return subprocess.check_output([sys.executable, "-c", code, prefix], text=True).splitlines()[-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", default=[n for n in examples() if n not in ("jla", "sbi")]
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--theory", help="in place of the yaml's Emulator")
    args = parser.parse_args()
    for name in args.names:
        with tempfile.TemporaryDirectory() as folder:
            file = copy_example(name, folder)
            file.write_text(
                file.read_text().replace(".Emulator:", f".{args.theory or 'Emulator'}:")
            )
            print(f"{name}: start-up {cobaya_run(file, '--test')[0]:.1f} s")
            for _ in range(args.repeats):
                seconds, memory = cobaya_run(file)
                result, effective = headline(Path(folder, "chains", name)).split(",")
                rate = f"{int(effective) / seconds:.0f} effective samples a second"
                print(f"  converged in {seconds:.0f} s and {memory:.0f} MB; {result}; {rate}")


if __name__ == "__main__":
    main()
