# A SIMULATED survey much like KV-450. It needs no download, and says nothing about our universe.

theory:
  kids_emu_likelihoods.Emulator:  # or kids_emu_likelihoods.CLASS
    physics: hmcode2016

likelihood:
  kids_emu_likelihoods.CosmicShear:
    simulate:
      truth: {S8: 0.76, omega_cdm: 0.12, h: 0.7, n_s: 0.965, c_min: 2.6, shear_A_IA: 1}
    theta_plus: [0.5, 72]
    theta_minus: [4.2, 300]
    dz_sigma: 0.02

params:
  S8:
    prior: {min: 0.45, max: 1.2}
    ref: {dist: norm, loc: 0.76, scale: 0.02}
    proposal: 0.02
    latex: S_8
  omega_cdm:
    prior: {min: 0.05, max: 0.3}
    ref: {dist: norm, loc: 0.12, scale: 0.01}
    proposal: 0.03
    latex: \omega_\mathrm{cdm}
  omega_b: 0.0224
  h:
    prior: {min: 0.64, max: 0.82}
    latex: h
  n_s:
    prior: {min: 0.85, max: 1.1}
    latex: n_\mathrm{s}
  c_min:
    prior: {min: 2, max: 3.13}
    latex: c_\mathrm{min}
  Omega_m:
    latex: \Omega_\mathrm{m}
  sigma8:
    latex: \sigma_8

sampler:
  kids_emu_likelihoods.Sampler:  # or mcmc

output: chains/quickstart
