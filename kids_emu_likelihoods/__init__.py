"""KiDS and JLA likelihoods for Cobaya, on CLASS or on a fast emulator of it."""

from importlib import import_module
from typing import Any

# Imported on first use, so that the array code can be used without loading Cobaya.
_MODULES = {
    "CLASS": "plugin.theories.exact",
    "Emulator": "plugin.theories.emulator",
    "MopedEmulator": "plugin.theories.moped",
    "KV450": "plugin.likelihoods.kv450",
    "KiDS450": "plugin.likelihoods.kids450",
    "KiDS1000COSEBIs": "plugin.likelihoods.kids1000",
    "KiDS1000BandPowers": "plugin.likelihoods.kids1000",
    "KiDS1000Xi": "plugin.likelihoods.kids1000",
    "KiDSLegacy": "plugin.likelihoods.kids_legacy",
    "JointDESY3": "plugin.likelihoods.joint",
    "JointKiDS1000": "plugin.likelihoods.joint",
    "JLA": "plugin.likelihoods.jla",
    "JLABinned": "plugin.likelihoods.jla_binned",
    "CosmicShear": "plugin.likelihoods.cosmic_shear",
    "NeuralLikelihood": "plugin.likelihoods.neural",
    "Sampler": "plugin.sampler",
    "Posterior": "inference.posterior",
    "PowerSpectrum": "analysis.power_spectrum",
    "ShearSpectra": "analysis.spectra",
}
__all__ = list(_MODULES)
THEORIES = [name for name, module in _MODULES.items() if module.startswith("plugin.theories.")]
LIKELIHOODS = [
    name for name, module in _MODULES.items() if module.startswith("plugin.likelihoods.")
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"{__name__} has no {name!r}. It has {', '.join(_MODULES)}.")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
