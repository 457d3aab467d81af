"""Designs, CLASS tables, regressors and trained emulators. Plain arrays, and no Cobaya."""
