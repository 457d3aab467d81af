"""The likelihood that simulation-based inference learns. Using it needs only NumPy and SciPy."""
