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
# The redshift bins to keep, counted from 1. Empty for all four.
bins:
# The angular bins to keep, by their centres in arcmin: the published 273 points, or [low, high].
# For cuts by bin or by pair, see docs/likelihoods.md.
theta_plus: published
theta_minus: published
# The model of intrinsic alignments: NLA, NLA-M, per_bin or TATT. See docs/alignments.md.
alignments: NLA
# For NLA and TATT: the redshift at which their slopes have no effect. Empty for 0.62.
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
  des_A_IA:
    prior: {min: -5, max: 5}
    ref: {dist: norm, loc: 0.4, scale: 0.1}
    proposal: 0.3
    latex: A_\mathrm{IA}^\mathrm{DES}
  des_eta_IA:
    prior: {min: -5, max: 5}
    ref: {dist: norm, loc: 1, scale: 0.5}
    proposal: 1.5
    latex: \eta_\mathrm{IA}^\mathrm{DES}
  des_A_bary:  # with `baryons: AGN`
    prior: {min: 0, max: 2}
    proposal: 0.4
    latex: A_\mathrm{bary}^\mathrm{DES}
  des_dz1:
    prior: {dist: norm, loc: 0, scale: 0.018}
    proposal: 0.018
    latex: \delta z_1^\mathrm{DES}
  des_dz2:
    prior: {dist: norm, loc: 0, scale: 0.015}
    proposal: 0.015
    latex: \delta z_2^\mathrm{DES}
  des_dz3:
    prior: {dist: norm, loc: 0, scale: 0.011}
    proposal: 0.011
    latex: \delta z_3^\mathrm{DES}
  des_dz4:
    prior: {dist: norm, loc: 0, scale: 0.017}
    proposal: 0.017
    latex: \delta z_4^\mathrm{DES}
  des_m1:
    prior: {dist: norm, loc: -0.0063, scale: 0.0091}
    proposal: 0.0091
    latex: m_1^\mathrm{DES}
  des_m2:
    prior: {dist: norm, loc: -0.0198, scale: 0.0078}
    proposal: 0.0078
    latex: m_2^\mathrm{DES}
  des_m3:
    prior: {dist: norm, loc: -0.0241, scale: 0.0076}
    proposal: 0.0076
    latex: m_3^\mathrm{DES}
  des_m4:
    prior: {dist: norm, loc: -0.0369, scale: 0.0076}
    proposal: 0.0076
    latex: m_4^\mathrm{DES}
