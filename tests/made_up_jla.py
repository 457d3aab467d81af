"""A stand-in for JLA: its real table and V0, with five made-up matrices. It is not JLA."""

import shutil

import numpy as np


def make_up_jla(partial, packages):
    """Lay the files out as `cobaya-install sn.jla` does, and return the sn_data folder."""
    folder = packages / "data" / "sn_data" / "JLA"
    shutil.copytree(partial, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    (folder.parent / "version.dat").write_text("v1.8")
    z = np.loadtxt(folder / "jla_lcparams.txt", usecols=1)
    random = np.random.default_rng(0)
    # Systematic errors that are smooth in redshift, and that move x1 and colour together.
    modes = np.cos(np.outer(z, random.uniform(0, 8, 12)) + random.uniform(0, 6, 12))
    magnitude, stretch, colour = (s * modes * random.normal(size=12) for s in (5e-4, 0.01, 0.003))
    terms = {
        "va": (stretch, stretch),
        "vb": (colour, colour),
        "v0a": (magnitude, stretch),
        "v0b": (magnitude, colour),
        "vab": (stretch, colour),
    }
    for name, (left, right) in terms.items():
        matrix = (left @ right.T + right @ left.T) / 2
        lines = map("{:.9e}".format, matrix.ravel())
        (folder / f"jla_{name}_covmatrix.dat").write_text("\n".join(["740", *lines]))
    return folder.parent
