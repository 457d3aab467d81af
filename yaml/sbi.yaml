# Simulation-based inference on a SIMULATED survey: KiDS-1000's galaxies, depths and shear
# biases over ten times its area, on large scales. Run it with `kids-emu sbi sbi.yaml`.

theory: Emulator  # or CLASS
physics: hmcode2016

params:  # a uniform prior, or a fixed value
  S8: [0.55, 1]
  omega_cdm: [0.051, 0.255]
  omega_b: [0.019, 0.026]
  h: [0.64, 0.82]
  n_s: [0.84, 1.1]
  c_min: 3.1  # these scales do not feel it
  sbi_A_IA: [-3, 3]

survey:
  model: anisotropic  # or isotropic
  nside: 64
  area: 10000  # deg²; or give your own mask, depth and psf
  ell: [10, 96]
  bands: 6

# The parameters of a mock. For measured data, give `spectra: FILE` in its place.
truth: {S8: 0.76, omega_cdm: 0.118, omega_b: 0.0224, h: 0.72, n_s: 0.96, sbi_A_IA: 0.264}

simulations: {train: 4000, test: 300, fiducial: 300}
seed: 0
