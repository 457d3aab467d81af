"""The Cobaya likelihoods. Each has its defaults in a yaml file of its name."""
