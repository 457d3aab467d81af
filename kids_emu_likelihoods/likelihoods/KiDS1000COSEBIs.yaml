# The first and last of the 20 modes to keep.
# For cuts by bin or by pair, see docs/likelihoods.md.
modes: [1, 5]
