"""`mnu`, the total neutrino mass in eV, and CLASS's `m_ncdm`, which is that of one neutrino."""

from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from .parameters import VARIES, without

# Three neutrinos of equal mass, with N_eff = 3.044.
DEGENERATE = {"N_ncdm": 1, "deg_ncdm": 3, "N_ur": 0.00641}


def massive_neutrinos(settings: Mapping[str, Any]) -> float:
    """Count the neutrinos that share the total mass, from CLASS's `N_ncdm` and `deg_ncdm`."""
    species = float(settings.get("N_ncdm", 0))
    degeneracies = str(settings.get("deg_ncdm", species)).split(",")
    return sum(map(float, degeneracies)) if species else 0.0


def implied_neutrinos(settings: Mapping[str, Any]) -> dict[str, float]:
    """Give the settings that `mnu` needs, where a run does not say which neutrinos are massive."""
    if "mnu" not in settings:
        return {}
    if settings.keys().isdisjoint(DEGENERATE):
        return dict(DEGENERATE)
    if VARIES in (settings.get("N_ncdm"), settings.get("deg_ncdm")):
        raise InputError("`mnu` needs a fixed number of neutrinos. Give `m_ncdm` in its place.")
    if not massive_neutrinos(settings):
        raise InputError(
            "`mnu` needs massive neutrinos to share it. Add `N_ncdm: 1` to `extra_args`, and "
            "`deg_ncdm: 3` for three of equal mass."
        )
    return {}


def with_m_ncdm(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Replace `mnu` in CLASS's `settings` by the mass of each neutrino."""
    if "mnu" not in settings or not massive_neutrinos(settings):
        return dict(settings)
    mass, species = settings["mnu"], int(float(settings["N_ncdm"]))
    if mass is not VARIES:
        mass = float(mass) / massive_neutrinos(settings)
        mass = mass if species == 1 else ",".join([str(mass)] * species)
    return without(settings, ["mnu"]) | {"m_ncdm": mass}
