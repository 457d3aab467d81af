# The bands to keep, by their centres: [low, high]. There are eight, from 100 to 1500.
# For cuts by bin or by pair, see docs/likelihoods.md.
ell: [100, 1500]
