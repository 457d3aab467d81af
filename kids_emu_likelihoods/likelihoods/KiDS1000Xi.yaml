# The angular bins to keep, by their centres in arcmin: [low, high], or false for none.
# For cuts by bin or by pair, see docs/likelihoods.md.
theta_plus: [0.5, 300]
theta_minus: [4, 300]

params: !defaults [kids1000_params, kids1000_c_term]
