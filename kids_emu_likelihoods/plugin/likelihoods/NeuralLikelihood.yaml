# The .npz file that `kids-emu sbi` wrote. See docs/sbi.md.
file:
# A text file of measured pseudo-spectra, each row led by its two bins. Left empty, the data or
# mock that the file holds.
spectra:
# flows, mixture, or gaussian for a fixed covariance.
density: flows
# Of those files. It is filled in, and stops a chain resuming on other data.
checksum:
stop_at_error: true
speed: 8000

params:
  sbi_A_IA:  # its prior is the simulated range
    prior: {min: -6, max: 6}
    latex: A_\mathrm{IA}
