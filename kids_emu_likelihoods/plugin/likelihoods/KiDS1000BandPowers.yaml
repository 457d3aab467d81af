# A folder with the release. Left empty, the data are looked for under $KIDS_EMU_DATA, then
# Cobaya's packages path, then the user's cache, and downloaded if they are in none.
path:
# Your own n(z), or realisations of it, in place of the survey's. For a text table, say whether
# its redshifts are centres or left_edges. See docs/likelihoods.md.
nz_file:
nz_column:
# With both empty, the mean n(z). Or one realisation, counted from 0; or the likelihood's
# average over the first so many realisations, or over all.
nz_realisation:
nz_average:
# The redshift bins to keep, counted from 1. Empty for all five.
bins:
# The bands to keep, by their centres: [low, high]. There are eight, from 100 to 1500.
# For cuts by bin or by pair, see docs/likelihoods.md.
ell: [100, 1500]
# The model of intrinsic alignments: NLA, NLA-M, per_bin or TATT. See docs/alignments.md.
alignments: NLA
# For NLA and TATT: the redshift at which their slopes have no effect. Empty for 0.3.
IA_pivot:
# For NLA-M: each bin's share of red galaxies, and log10 of their halo mass.
red_fractions:
log10_masses:
# theory: whatever feedback the theory has. AGN: the fit of Harnois-Deraps et al. (2015).
baryons: theory
# true combines this with another likelihood of the same objects, as if they were independent.
allow_overlap: false
# Of the release. It is filled in, and stops a chain resuming on other data.
checksum:
stop_at_error: true
speed: 20000

params:
  k1000_A_IA:
    prior: {min: -6, max: 6}
    ref: {dist: norm, loc: 0.6, scale: 0.2}
    proposal: 0.3
    latex: A_\mathrm{IA}^\mathrm{K1000}
  k1000_A_bary:  # with `baryons: AGN`
    prior: {min: 0, max: 2}
    proposal: 0.4
    latex: A_\mathrm{bary}^\mathrm{K1000}
  # The redshift shifts are L u, where L is the Cholesky factor of their covariance.
  k1000_uz1:
    prior: {dist: norm, loc: 0, scale: 1}
    proposal: 0.9
    latex: u_{z,1}
  k1000_uz2:
    prior: {dist: norm, loc: -0.181, scale: 1}
    proposal: 0.9
    latex: u_{z,2}
  k1000_uz3:
    prior: {dist: norm, loc: -1.11, scale: 1}
    proposal: 0.9
    latex: u_{z,3}
  k1000_uz4:
    prior: {dist: norm, loc: -1.395, scale: 1}
    proposal: 0.9
    latex: u_{z,4}
  k1000_uz5:
    prior: {dist: norm, loc: 1.265, scale: 1}
    proposal: 0.9
    latex: u_{z,5}
  k1000_dz1: {derived: true, latex: '\delta z_1^\mathrm{K1000}'}
  k1000_dz2: {derived: true, latex: '\delta z_2^\mathrm{K1000}'}
  k1000_dz3: {derived: true, latex: '\delta z_3^\mathrm{K1000}'}
  k1000_dz4: {derived: true, latex: '\delta z_4^\mathrm{K1000}'}
  k1000_dz5: {derived: true, latex: '\delta z_5^\mathrm{K1000}'}
