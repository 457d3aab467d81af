"""Models of intrinsic alignments. A new model is one class with the members of `Alignments`."""

from .interface import Alignments, Modes
from .nla import NLA, MassDependent, PerBin
from .tatt import TATT

__all__ = ["NLA", "TATT", "Alignments", "MassDependent", "Modes", "PerBin"]
