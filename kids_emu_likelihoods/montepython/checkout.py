"""Adding our likelihoods and examples to a MontePython checkout, and running it."""

import runpy
import sys
from collections.abc import Sequence
from pathlib import Path

from .. import LIKELIHOODS
from ..errors import InputError
from ..files import write_text

PREFIX = "kids_emu_"
CONF = "kids_emu.conf"
# MontePython will not start without a folder that looks like CLASS's source.
NO_SOURCE = "kids_emu_installed_classy"

MODULE = """\
from montepython.likelihood_class import Likelihood

from kids_emu_likelihoods.montepython.adapter import Adapter


class {name}(Adapter, Likelihood):
    pass
"""
DATA = """\
# False leaves out the Gaussian priors on the nuisance parameters, for you to apply.
{name}.priors = True
# Any option of the Cobaya likelihood can be set in the same way, here or in a param file.
"""


def install(checkout: str | Path, *, force: bool = False) -> list[Path]:
    """Add what is missing to `checkout`, and return those files.

    A file that differs from ours is kept, or with `force` replaced.
    """
    root, written = _root(checkout), []
    for name, text in _files().items():
        file = root / name
        if not file.exists() or (force and file.read_text(encoding="utf-8") != text):
            write_text(file, text)
            written.append(file)
    return written


def run(checkout: str | Path, arguments: Sequence[str]) -> None:
    """Run the checkout's MontePython.py in this process, as from the command line."""
    root = _root(checkout).resolve()
    script, arguments = root / "montepython" / "MontePython.py", list(arguments)
    configured = Path("default.conf").exists() or any(a.startswith("--conf") for a in arguments)
    if arguments[:1] != ["info"] and not configured:
        arguments += ["--conf", str(root / CONF)]
    sys.argv = [str(script), *arguments]
    sys.path.insert(0, str(script.parent))
    runpy.run_path(str(script), run_name="__main__")


def _root(checkout: str | Path) -> Path:
    root = Path(checkout).expanduser()
    for name in ("montepython/MontePython.py", "montepython/likelihoods", "VERSION"):
        if not (root / name).exists():
            raise InputError(
                f"{root} is not a MontePython checkout: it has no {name}. Give the top folder of "
                "a clone of https://github.com/brinckmann/montepython_public."
            )
    return root


def _files() -> dict[str, str]:
    files = {
        CONF: f"path['cosmo'] = os.path.join(path['root'], '{NO_SOURCE}')\n",
        f"{NO_SOURCE}/main/class.c": "/* Stands for the classy that Python finds, if any. */\n",
        f"{NO_SOURCE}/include/common.h": '#define _VERSION_ "installed"\n',
    }
    for name in (PREFIX + short for short in LIKELIHOODS):
        files[f"montepython/likelihoods/{name}/__init__.py"] = MODULE.format(name=name)
        files[f"montepython/likelihoods/{name}/{name}.data"] = DATA.format(name=name)
    for example in sorted(Path(__file__).parent.glob("*.param")):
        files[f"input/{PREFIX}{example.name}"] = example.read_text(encoding="utf-8")
    return files
