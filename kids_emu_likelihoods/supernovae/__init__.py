"""Supernova distances and their χ². Plain arrays, and no Cobaya."""
