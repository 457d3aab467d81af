# KiDS-Legacy, as in Wright et al. (2025). The data are downloaded on first use.

theory:
  kids_emu_likelihoods.Emulator:  # or kids_emu_likelihoods.CLASS
    physics: hmcode2020

likelihood:
  kids_emu_likelihoods.KiDSLegacy:

params:
  S8:
    prior: {min: 0.5, max: 1}
    ref: {dist: norm, loc: 0.81, scale: 0.01}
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
    prior: {min: 7.3, max: 8.3}
    latex: \log_{10} T_\mathrm{AGN}
  mnu: 0.06
  Omega_m:
    latex: \Omega_\mathrm{m}
  sigma8:
    latex: \sigma_8
  Sigma8:
    derived: "lambda sigma8, Omega_m: sigma8 * (Omega_m / 0.3) ** 0.58"
    latex: \Sigma_8

sampler:
  kids_emu_likelihoods.Sampler:  # or mcmc

output: chains/kids_legacy
