"""Whether a chain on an emulator has the posterior that CLASS would give."""

from .compare import compare, compare_chains
from .verdict import Comparison

__all__ = ["Comparison", "compare", "compare_chains"]
