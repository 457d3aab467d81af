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
# The redshift bins to keep, counted from 1. Empty for all six.
bins:
# The first and last of the 6 modes to keep.
# For cuts by bin or by pair, see docs/likelihoods.md.
modes: [1, 6]
# The model of intrinsic alignments: NLA, NLA-M, per_bin or TATT. See docs/alignments.md.
alignments: NLA-M
# For NLA and TATT: the redshift at which their slopes have no effect. Empty for 0.3.
IA_pivot:
# For NLA-M: each bin's share of red galaxies, and log10 of their halo mass. Empty for the survey's.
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
  legacy_A_bary:  # with `baryons: AGN`
    prior: {min: 0, max: 2}
    proposal: 0.4
    latex: A_\mathrm{bary}^\mathrm{Legacy}
  # Each group is mean + L u, where L is the Cholesky factor of its covariance.
  legacy_uz1: {prior: {dist: norm, loc: 0, scale: 1}, proposal: 0.9, latex: 'u_{z,1}'}
  legacy_uz2: {prior: {dist: norm, loc: 0, scale: 1}, proposal: 0.9, latex: 'u_{z,2}'}
  legacy_uz3: {prior: {dist: norm, loc: 0, scale: 1}, proposal: 0.9, latex: 'u_{z,3}'}
  legacy_uz4: {prior: {dist: norm, loc: 0, scale: 1}, proposal: 0.9, latex: 'u_{z,4}'}
  legacy_uz5: {prior: {dist: norm, loc: 0, scale: 1}, proposal: 0.9, latex: 'u_{z,5}'}
  legacy_uz6: {prior: {dist: norm, loc: 0, scale: 1}, proposal: 0.9, latex: 'u_{z,6}'}
  legacy_uIA1: {prior: {dist: norm, loc: 0, scale: 1}, proposal: 0.9, latex: 'u_{\mathrm{IA},1}'}
  legacy_uIA2: {prior: {dist: norm, loc: 0, scale: 1}, proposal: 0.9, latex: 'u_{\mathrm{IA},2}'}
  legacy_uIA3: {prior: {dist: norm, loc: 0, scale: 1}, proposal: 0.9, latex: 'u_{\mathrm{IA},3}'}
  legacy_uIA4: {prior: {dist: norm, loc: 0, scale: 1}, proposal: 0.9, latex: 'u_{\mathrm{IA},4}'}
  legacy_uIA5: {prior: {dist: norm, loc: 0, scale: 1}, proposal: 0.9, latex: 'u_{\mathrm{IA},5}'}
  legacy_uIA6: {prior: {dist: norm, loc: 0, scale: 1}, proposal: 0.9, latex: 'u_{\mathrm{IA},6}'}
  legacy_uIA7: {prior: {dist: norm, loc: 0, scale: 1}, proposal: 0.9, latex: 'u_{\mathrm{IA},7}'}
  legacy_uIA8: {prior: {dist: norm, loc: 0, scale: 1}, proposal: 0.9, latex: 'u_{\mathrm{IA},8}'}
  legacy_dz1: {derived: true, latex: '\delta z_1'}
  legacy_dz2: {derived: true, latex: '\delta z_2'}
  legacy_dz3: {derived: true, latex: '\delta z_3'}
  legacy_dz4: {derived: true, latex: '\delta z_4'}
  legacy_dz5: {derived: true, latex: '\delta z_5'}
  legacy_dz6: {derived: true, latex: '\delta z_6'}
  legacy_A_IA: {derived: true, latex: 'A_\mathrm{IA}'}
  legacy_beta_IA: {derived: true, latex: '\beta_\mathrm{IA}'}
  legacy_log10M1: {derived: true, latex: '\log_{10} M_1'}
  legacy_log10M2: {derived: true, latex: '\log_{10} M_2'}
  legacy_log10M3: {derived: true, latex: '\log_{10} M_3'}
  legacy_log10M4: {derived: true, latex: '\log_{10} M_4'}
  legacy_log10M5: {derived: true, latex: '\log_{10} M_5'}
  legacy_log10M6: {derived: true, latex: '\log_{10} M_6'}
