"""Simulation-based inference for cosmic shear (von Wietersheim-Kramsta et al. 2024).

Simulating needs GLASS, healpy and ducc0, and training needs flowjax.
"""
