"""Samples of a posterior and its evidence, by importance sampling or by NUTS.

All of it works in *unit* coordinates, in which each parameter's own prior is a unit Gaussian.
That removes the walls of flat priors, and makes a parameter that the data leave free trivial.
"""
