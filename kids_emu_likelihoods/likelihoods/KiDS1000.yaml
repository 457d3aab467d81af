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
# theory: whatever feedback the theory has. AGN: the fit of Harnois-Deraps et al. (2015).
baryons: theory
# true combines this with another likelihood of the same objects, as if they were independent.
allow_overlap: false
# Of the release. It is filled in, and stops a chain resuming on other data.
checksum:
stop_at_error: true
speed: 20000

params: !defaults [kids1000_params]
