"""KiDS and JLA likelihoods for Cobaya, on CLASS or on a fast emulator of it."""

from importlib import import_module
from typing import Any

# Imported on first use, so that the array code can be used without loading Cobaya.
_MODULES = {
    "CLASS": "theories.exact",
    "Emulator": "theories.emulator",
    "MopedEmulator": "theories.moped",
    "KV450": "likelihoods.kv450",
    "KiDS450": "likelihoods.kids450",
    "KiDS1000COSEBIs": "likelihoods.kids1000",
    "KiDS1000BandPowers": "likelihoods.kids1000",
    "KiDS1000Xi": "likelihoods.kids1000",
    "JLA": "likelihoods.jla",
    "JLABinned": "likelihoods.jla_binned",
    "CosmicShear": "likelihoods.cosmic_shear",
    "NeuralLikelihood": "likelihoods.neural",
    "Posterior": "analysis.posterior",
    "PowerSpectrum": "analysis.power_spectrum",
    "ShearSpectra": "analysis.spectra",
}
__all__ = list(_MODULES)
THEORIES = [name for name, module in _MODULES.items() if module.startswith("theories.")]
LIKELIHOODS = [name for name, module in _MODULES.items() if module.startswith("likelihoods.")]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"{__name__} has no {name!r}. It has {', '.join(_MODULES)}.")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
