"""Cosmic shear, from P(k,z) to a survey's data points. Plain arrays, and no Cobaya."""
