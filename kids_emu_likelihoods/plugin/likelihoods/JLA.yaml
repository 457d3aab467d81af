# The sn_data folder of Cobaya's sn.jla, or its JLA folder. Left empty, the data are looked for
# in $KIDS_EMU_DATA/jla, then Cobaya's packages path, then the user's cache, and downloaded if
# they are in none.
path:
# Which of M, dM, alpha and beta to marginalise analytically, under flat priors. The others
# are sampled. Marginalising alpha or beta needs covariance_at.
marginalise: [M, dM]
# [alpha, beta] at which to fix the covariance. Left empty, it follows the parameters.
covariance_at:
# Whether chi-squared includes ln|2 pi C|. The release leaves it out.
log_det: false
# true combines this with another likelihood of the same objects, as if they were independent.
allow_overlap: false
# Of the data. It is filled in, and stops a chain resuming on other data.
checksum:
type: SN
stop_at_error: true
speed: 30000

params:
  jla_alpha:
    prior: {min: 0.01, max: 2}
    ref: {dist: norm, loc: 0.14, scale: 0.005}
    proposal: 0.006
    latex: \alpha
  jla_beta:
    prior: {min: 0.9, max: 4.6}
    ref: {dist: norm, loc: 3.1, scale: 0.05}
    proposal: 0.07
    latex: \beta
  jla_M:
    prior: {min: -21, max: -17}
    ref: {dist: norm, loc: -19.05, scale: 0.01}
    proposal: 0.015
    latex: M
  jla_dM:
    prior: {min: -1, max: 1}
    ref: {dist: norm, loc: -0.07, scale: 0.01}
    proposal: 0.02
    latex: \Delta M
