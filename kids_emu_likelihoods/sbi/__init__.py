"""Simulation-based inference for cosmic shear (von Wietersheim-Kramsta et al. 2024).

Simulating needs GLASS and healpy, and training needs flowjax. Using the result needs neither.
"""
