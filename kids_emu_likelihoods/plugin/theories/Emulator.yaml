# The CLASS settings to emulate: a shipped physics, or the path of a trained file. Left
# empty, it is the shipped one that agrees with extra_args.
physics:
# Zero prior outside these ranges of derived parameters, as in {ln_A_s_1e10: [1.7, 5]}.
bounds:
# What to do outside the trained ranges. error: refuse a prior that reaches there;
# class: compute those points with CLASS; reject: treat the ranges as part of the prior.
outside: error
# CLASS settings. They must agree with the physics.
extra_args:
# Where to find CLASS for `outside: class`, as for Cobaya's classy.
path:
ignore_obsolete: false
# moped: compress each likelihood with plain MOPED, one vector for each parameter, to compare.
compression:
# For MopedEmulator only.
variance: false
# Of the trained file. It is filled in, and stops a chain resuming on another file.
checksum:
stop_at_error: true
speed: 12000
