# DES Y3 + KiDS-1000, as in their joint analysis (2023). The data are downloaded on first use.

theory:
  kids_emu_likelihoods.Emulator:  # or kids_emu_likelihoods.CLASS
    physics: hmcode2020

likelihood:
  kids_emu_likelihoods.JointDESY3:
  kids_emu_likelihoods.JointKiDS1000:

params:
  S8:
    prior: {min: 0.1, max: 1.3}
    ref: {dist: norm, loc: 0.79, scale: 0.01}
    proposal: 0.015
    latex: S_8
  omega_cdm:
    prior: {min: 0.051, max: 0.255}
    ref: {dist: norm, loc: 0.12, scale: 0.01}
    proposal: 0.02
    latex: \omega_\mathrm{cdm}
  omega_b:
    prior: {min: 0.019, max: 0.026}
    latex: \omega_\mathrm{b}
  h:
    prior: {min: 0.64, max: 0.82}
    latex: h
  n_s:
    prior: {min: 0.84, max: 1.1}
    latex: n_\mathrm{s}
  log10T_heat_hmcode:
    prior: {min: 7.3, max: 8}
    latex: \log_{10} T_\mathrm{AGN}
  mnu:
    prior: {min: 0.055, max: 0.6}
    latex: \Sigma m_\nu
  Omega_m:
    latex: \Omega_\mathrm{m}
  sigma8:
    latex: \sigma_8

sampler:
  kids_emu_likelihoods.Sampler:  # or mcmc
    effective_samples: 5000

output: chains/des_y3_kids1000
