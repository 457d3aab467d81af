# A SIMULATED survey much like Euclid: 10 redshift bins and 5,500 band powers.

theory:
  kids_emu_likelihoods.MopedEmulator:  # or kids_emu_likelihoods.Emulator, or .CLASS
    physics: hmcode2016

likelihood:
  kids_emu_likelihoods.CosmicShear:
    simulate:
      area: 15000
      density: 30
      sigma_e: 0.21
      nz:
        z0: 0.636
        edges: [0, 0.42, 0.56, 0.68, 0.79, 0.9, 1.02, 1.15, 1.32, 1.58, 2.5]
        scatter: 0.05
      statistic: cl
      ell: [20, 3000]
      bands: 100
      truth: {S8: 0.82, omega_cdm: 0.12, h: 0.68, n_s: 0.965, c_min: 2.6, shear_A_IA: 1}
    dz_sigma: 0.003

params:
  S8:
    prior: {min: 0.7, max: 0.95}
    ref: {dist: norm, loc: 0.82, scale: 0.0005}
    proposal: 0.001
    latex: S_8
  omega_cdm:
    prior: {min: 0.07, max: 0.2}
    ref: {dist: norm, loc: 0.12, scale: 0.0005}
    proposal: 0.001
    latex: \omega_\mathrm{cdm}
  omega_b:
    prior: {dist: norm, loc: 0.0224, scale: 0.0005}
    proposal: 0.0004
    latex: \omega_\mathrm{b}
  h:
    prior: {min: 0.6, max: 0.85}
    ref: {dist: norm, loc: 0.68, scale: 0.001}
    proposal: 0.002
    latex: h
  n_s:
    prior: {min: 0.85, max: 1.1}
    ref: {dist: norm, loc: 0.965, scale: 0.002}
    proposal: 0.003
    latex: n_\mathrm{s}
  c_min:
    prior: {min: 2, max: 3.13}
    ref: {dist: norm, loc: 2.6, scale: 0.01}
    proposal: 0.02
    latex: c_\mathrm{min}
  shear_A_IA:
    prior: {min: -6, max: 6}
    ref: {dist: norm, loc: 1, scale: 0.003}
    proposal: 0.005
  Omega_m:
    latex: \Omega_\mathrm{m}
  sigma8:
    latex: \sigma_8

sampler:
  kids_emu_likelihoods.Sampler:  # or mcmc

output: chains/euclid_like
