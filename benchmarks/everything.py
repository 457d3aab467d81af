"""Every timing, one script after another. Run: python benchmarks/everything.py"""

import subprocess
import sys
from pathlib import Path

SCRIPTS = "versions doors steps derivatives sizes samplers memory threads regressors photometry sbi"

for name in [*SCRIPTS.split(), "neutrinos"]:
    print(f"\n{name}.py", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=False)
