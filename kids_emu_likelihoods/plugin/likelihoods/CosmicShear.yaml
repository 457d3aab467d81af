# The start of its parameters' names. Each survey of a run needs its own.
prefix: shear
# A SACC or 2point file with shear data, n(z) and a covariance. See docs/your-own-survey.md.
file:
# The unit of its angles, where it names none: arcmin (SACC's custom), deg, rad or arcsec.
theta_unit:
# The edges of its bins, in arcmin or in ell, where it gives none: every edge, or [lowest, highest]
# for logarithmic bins, or `points` for data at single scales. They are asked for if they matter.
theta_edges:
ell_edges:
# For COSEBIs and band powers: [low, high], the angles in arcmin that they were measured over.
theta_range:
# The extension of a 2point file that holds the n(z), if not the one that its data name.
nz_extension:
# The number of simulations, if the covariance was estimated from them.
hartlap:
# In place of a file: true for a survey much like KV-450, or a description of one.
simulate:
# Your own n(z), or realisations of it, in place of the survey's. For a text table, say whether
# its redshifts are centres or left_edges. See docs/likelihoods.md.
nz_file:
nz_column:
# With both empty, the mean n(z). Or one realisation, counted from 0; or the likelihood's
# average over the first so many realisations, or over all.
nz_realisation:
nz_average:
# The redshift bins to keep, counted from 1. Empty for all.
bins:
# The scales to keep, by their centres in arcmin or in ell, or by COSEBIs' numbers: [low, high], or
# false for none, or those by pair, as in {1-1: [7, 250], others: [3, 250]}. Empty for all.
theta_plus:
theta_minus:
ell:
modes:
# Gaussian priors on each bin's redshift shift and shear calibration: one number, or one for
# each bin. A width of 0 fixes the parameter at its mean.
dz_mean: 0
dz_sigma: 0
m_mean: 0
m_sigma: 0
# In place of the widths: a covariance between the bins, as a list of rows or a text file.
dz_covariance:
m_covariance:
# Additive terms with Gaussian amplitudes, such as {psf: {values: psf.txt, mean: 0, sigma: 0.02}}.
templates:
# The model of intrinsic alignments: NLA, NLA-M, per_bin or TATT. See docs/alignments.md.
alignments: NLA
# For NLA and TATT: the redshift at which their slopes have no effect. Empty for 0.3.
IA_pivot:
# For NLA-M: each bin's share of red galaxies, and log10 of their halo mass.
red_fractions:
log10_masses:
# theory: whatever feedback the theory has. AGN: the fit of Harnois-Deraps et al. (2015).
baryons: theory
# true combines this with another likelihood of the same file, as if they were independent.
allow_overlap: false
# Of the files behind the data. It is filled in, and stops a chain resuming on other data.
checksum:
stop_at_error: true
speed: 20000

params:
  shear_A_IA:
    prior: {min: -6, max: 6}
    ref: {dist: norm, loc: 0.5, scale: 0.2}
    proposal: 0.5
    latex: A_\mathrm{IA}
  shear_A_bary:  # with `baryons: AGN`
    prior: {min: 0, max: 2}
    proposal: 0.4
    latex: A_\mathrm{bary}
