# A set of CLASS settings: a shipped physics, or the path of a trained file. Left empty,
# the settings are extra_args alone, as for Cobaya's classy.
physics:
# Zero prior outside these ranges of derived parameters, as in {ln_A_s_1e10: [1.7, 5]}.
bounds:
# reject: treat the ranges that the physics was trained on as part of the prior, as the
# emulator then does. With error or class, CLASS computes every point.
outside: error
# More CLASS settings. They must not contradict the physics.
extra_args:
# Your own build of CLASS, as for Cobaya's classy.
path:
ignore_obsolete: false
# moped: compress each likelihood with plain MOPED, one vector for each parameter, to compare.
compression:
# For MopedEmulator only.
variance: false
# Of the trained file. It is filled in, and stops a chain resuming on another file.
checksum:
# Of CLASS's code and data files. It is filled in, and stops a chain resuming on another build.
build:
# Whether a point at which CLASS fails stops the run. If not, it is rejected with a warning.
stop_at_error: false
speed: 0.25
