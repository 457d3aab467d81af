"""The posterior as a pure function: priors, compression, best fits and sampling."""
