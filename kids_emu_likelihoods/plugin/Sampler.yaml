# The effective samples that each parameter must have. Left empty, it is 20,000 by importance
# sampling, 2,000 by NUTS, and 1,000 on a Boltzmann code.
effective_samples:
# importance, nuts, or auto: the first where its weights are sound, and otherwise the second.
method: auto
# A whole number makes the run repeatable.
seed:
# For GetDist: the rows are independent, and have no burn-in.
sampler_type: uncorrelated
