# A folder with the release. Left empty, the data are looked for under $KIDS_EMU_DATA, then
# Cobaya's packages path, then the user's cache, and downloaded if they are in none.
path:
# The n(z) calibration: DIR, sDIR, CCfit, DIR_C15, DIR_woCOSMOS, DIR_woCOSMOS-VVDS,
# DIR_woDEEP2 or DIR_woVVDS.
nz: DIR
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
# The angular bins to keep, by their centres in arcmin: [low, high], or five of those, one
# for each redshift bin, or false for none. The release spans 0.5 to 300.
theta_plus: [0.5, 72]
theta_minus: [4.2, 300]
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
  kv450_A_IA:
    prior: {min: -6, max: 6}
    ref: {dist: norm, loc: 1, scale: 0.3}
    proposal: 0.5
    latex: A_\mathrm{IA}^\mathrm{KV}
  kv450_A_bary:  # with `baryons: AGN`
    prior: {min: 0, max: 2}
    proposal: 0.4
    latex: A_\mathrm{bary}^\mathrm{KV}
  kv450_dc:
    prior: {dist: norm, loc: 0, scale: 0.0002}
    proposal: 0.0002
    latex: \delta c^\mathrm{KV}
  kv450_Ac:
    prior: {dist: norm, loc: 1.01, scale: 0.13}
    proposal: 0.13
    latex: A_c^\mathrm{KV}
  kv450_dz1:
    prior: {dist: norm, loc: 0, scale: 0.039}
    proposal: 0.039
    latex: \delta z_1^\mathrm{KV}
  kv450_dz2:
    prior: {dist: norm, loc: 0, scale: 0.023}
    proposal: 0.023
    latex: \delta z_2^\mathrm{KV}
  kv450_dz3:
    prior: {dist: norm, loc: 0, scale: 0.026}
    proposal: 0.026
    latex: \delta z_3^\mathrm{KV}
  kv450_dz4:
    prior: {dist: norm, loc: 0, scale: 0.012}
    proposal: 0.012
    latex: \delta z_4^\mathrm{KV}
  kv450_dz5:
    prior: {dist: norm, loc: 0, scale: 0.011}
    proposal: 0.011
    latex: \delta z_5^\mathrm{KV}
