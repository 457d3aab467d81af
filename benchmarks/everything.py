"""Every timing, one script after another. Run: python benchmarks/everything.py"""

import subprocess
import sys
from pathlib import Path

for name in ("doors", "steps", "derivatives", "sizes", "chains", "threads", "regressors", "sbi"):
    print(f"\n{name}.py", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=False)
