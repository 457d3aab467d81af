"""Cobaya's theories and likelihoods: thin adapters, which hold the only state that changes."""
