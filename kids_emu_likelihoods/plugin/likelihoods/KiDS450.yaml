# A folder with the release. Left empty, the data are looked for under $KIDS_EMU_DATA, then
# Cobaya's packages path, then the user's cache, and downloaded if they are in none.
path:
# The analysis in 3 redshift bins, or in 2.
z_bins: 3
# The redshift bins to keep, counted from 1. Empty for all.
bins:
# The bands to keep, counted from 1: of 7 E-mode bands, and of 6 B-mode bands.
bands_EE: [2, 3, 4, 5]
bands_BB: [1, 2, 3, 4]
# Where the release's histograms put n(z): at their centres, or near their left_edges as the
# release's own code does.
nz_at: centres
# Your own n(z), or realisations of it, in place of the survey's. For a text table, say whether
# its redshifts are centres or left_edges. See docs/likelihoods.md.
nz_file:
nz_column:
# With both empty, the mean n(z). Or one realisation, counted from 0; or the likelihood's
# average over the first so many realisations, or over all.
nz_realisation:
nz_average:
# Whether the B modes include the estimator's resetting bias.
resetting_bias: true
# The model of intrinsic alignments: NLA, NLA-M, per_bin or TATT. See docs/alignments.md.
alignments: NLA
# For NLA and TATT: the redshift at which their slopes have no effect. Empty for 0.3.
IA_pivot:
# For NLA-M: each bin's share of red galaxies, and log10 of their halo mass.
red_fractions:
log10_masses:
# AGN: the fit of Harnois-Deraps et al. (2015). theory: whatever feedback the theory has.
baryons: AGN
# true combines this with another likelihood of the same objects, as if they were independent.
allow_overlap: false
# Of the release. It is filled in, and stops a chain resuming on other data.
checksum:
stop_at_error: true
speed: 20000

params:
  kids450_A_IA:
    prior: {min: -6, max: 6}
    ref: {dist: norm, loc: -1, scale: 0.5}
    proposal: 1
    latex: A_\mathrm{IA}^\mathrm{K450}
  kids450_A_bary:  # with `baryons: AGN`
    prior: {min: 0, max: 2}
    proposal: 0.5
    latex: A_\mathrm{bary}^\mathrm{K450}
  kids450_m:  # the first bin's calibration: within 0.02 of the measured one
    prior: {min: -0.03368, max: 0.00632}
    proposal: 0.01
    latex: m
  kids450_A_noise1:
    prior: {min: -0.1, max: 0.1}
    ref: {dist: norm, loc: 0, scale: 0.01}
    proposal: 0.015
    latex: A_{\mathrm{noise},1}
  kids450_A_noise2:
    prior: {min: -0.1, max: 0.1}
    ref: {dist: norm, loc: 0, scale: 0.01}
    proposal: 0.015
    latex: A_{\mathrm{noise},2}
  kids450_A_noise3:
    prior: {min: -0.1, max: 0.1}
    ref: {dist: norm, loc: 0, scale: 0.01}
    proposal: 0.015
    latex: A_{\mathrm{noise},3}
  kids450_reset1:
    prior: {dist: norm, loc: 0, scale: 1}
    proposal: 0.8
    latex: r_1
  kids450_reset2:
    prior: {dist: norm, loc: 0, scale: 1}
    proposal: 0.8
    latex: r_2
