"""The likelihoods and theories of this package, in MontePython."""

from .checkout import install, run

__all__ = ["install", "run"]
