"""Adding our likelihoods and examples to a MontePython checkout, and running it."""

import runpy
import sys
from collections.abc import Sequence
from pathlib import Path

from .. import LIKELIHOODS
from ..errors import InputError
from ..support.files import checksum, write_text
from ..support.runner import ending_all_ranks

PREFIX = "kids_emu_"
CONF = "kids_emu.conf"
# MontePython will not start without a folder that looks like CLASS's source.
NO_SOURCE = "kids_emu_installed_classy"
# MontePython reads the second character as CLASS's major version.
VERSION = "v3-installed"
# The checksums of our files as earlier releases wrote them. Add to it when one changes.
SUPERSEDED = Path(__file__).with_name("superseded.sha256")

CONF_LINES = f"""\
path['cosmo'] = os.path.join(path['root'], '{NO_SOURCE}')
from kids_emu_likelihoods.montepython.adapter import attach; attach()
"""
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
    """Add this package's likelihoods and example param files to a MontePython checkout.

    Parameters
    ----------
    checkout
        The top folder of a clone of MontePython.
    force
        Whether to replace files that the user has edited, which are otherwise kept.

    Returns
    -------
    The files that were written. Those that are up to date are left alone.
    """
    root, written = _root(checkout), []
    superseded = SUPERSEDED.read_text().split()
    for name, text in _files().items():
        file = root / name
        outdated = not file.exists() or checksum(file) in superseded
        if outdated or (force and file.read_bytes() != text.encode()):
            write_text(file, text)
            written.append(file)
    return written


def run(checkout: str | Path, arguments: Sequence[str]) -> None:
    """Run a checkout's MontePython.py in this process, with these command-line `arguments`.

    `kids_emu.conf` is used unless they give `--conf` or the working folder has a `default.conf`.
    """
    root = _root(checkout).resolve()
    script, arguments = root / "montepython" / "MontePython.py", list(arguments)
    configured = Path("default.conf").exists() or any(a.startswith("--conf") for a in arguments)
    if arguments[:1] != ["info"] and not configured:
        arguments += ["--conf", str(root / CONF)]
    sys.argv = [str(script), *arguments]
    sys.path.insert(0, str(script.parent))
    with ending_all_ranks():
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
        CONF: CONF_LINES,
        f"{NO_SOURCE}/main/class.c": "/* Stands for the classy that Python finds, if any. */\n",
        f"{NO_SOURCE}/include/common.h": f'#define _VERSION_ "{VERSION}"\n',
        f"{NO_SOURCE}/python/build/README": "MontePython lists this folder, then imports classy.\n",
    }
    for name in (PREFIX + short for short in LIKELIHOODS):
        files[f"montepython/likelihoods/{name}/__init__.py"] = MODULE.format(name=name)
        files[f"montepython/likelihoods/{name}/{name}.data"] = DATA.format(name=name)
    for example in sorted(Path(__file__).parent.glob("*.param")):
        files[f"input/{PREFIX}{example.name}"] = example.read_text(encoding="utf-8")
    return files
