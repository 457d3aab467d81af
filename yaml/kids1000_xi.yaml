# KiDS-1000 correlation functions, as in Asgari et al. (2021). The data are downloaded on first use.

theory:
  kids_emu_likelihoods.Emulator:  # or kids_emu_likelihoods.CLASS
    physics: hmcode2016

likelihood:
  kids_emu_likelihoods.KiDS1000Xi:

params:
  S8:
    prior: {min: 0.1, max: 1.3}
    ref: {dist: norm, loc: 0.76, scale: 0.01}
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
  c_min:
    prior: {min: 2, max: 3.13}
    latex: A_\mathrm{bary}
  Omega_m:
    latex: \Omega_\mathrm{m}
  sigma8:
    latex: \sigma_8

sampler:
  kids_emu_likelihoods.Sampler:  # or mcmc

output: chains/kids1000_xi
