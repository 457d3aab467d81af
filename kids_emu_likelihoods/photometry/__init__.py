"""n(z) from photometry, by the hierarchical model of Leistedt, Mortlock & Peiris (2016)."""

from .catalogue import Catalogue
from .inference import Realisations, infer_nz

__all__ = ["Catalogue", "Realisations", "infer_nz"]
