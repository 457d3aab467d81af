# The recovery test of Mootoovaloo (2021), section 8.8: SIMULATED band powers of five narrow
# bins, with independent errors of 50%.

theory:
  kids_emu_likelihoods.Emulator:  # or kids_emu_likelihoods.CLASS
    physics: halofit

likelihood:
  kids_emu_likelihoods.CosmicShear:
    simulate:
      nz: {shape: gaussian, means: [0.5, 1.0, 1.5, 2.0, 2.5], sigma: 0.075}
      statistic: cl
      ell: [10, 1500]
      bands: 10
      relative_error: 0.5
      physics: halofit
      truth: {omega_cdm: 0.12, omega_b: 0.0225, ln_A_s_1e10: 3.45, n_s: 1.0, h: 0.72}

params:
  omega_cdm:
    prior: {min: 0.06, max: 0.4}
    ref: {dist: norm, loc: 0.12, scale: 0.003}
    proposal: 0.005
    latex: \omega_\mathrm{cdm}
  omega_b:
    prior: {min: 0.019, max: 0.026}
    latex: \omega_\mathrm{b}
  ln_A_s_1e10:
    prior: {min: 1.7, max: 5}
    ref: {dist: norm, loc: 3.45, scale: 0.03}
    proposal: 0.05
    latex: \ln(10^{10}A_\mathrm{s})
  n_s:
    prior: {min: 0.7, max: 1.3}
    latex: n_\mathrm{s}
  h:
    prior: {min: 0.64, max: 0.82}
    latex: h
  shear_A_IA: 0
  S8:
    latex: S_8

sampler:
  kids_emu_likelihoods.Sampler:  # or mcmc

output: chains/gaussian_bins
