# Cosmic shear, supernovae and BAO in w0waCDM. First fetch the DESI data with
# `cobaya-install multiprobe.yaml -p packages`.

theory:
  kids_emu_likelihoods.Emulator:  # or kids_emu_likelihoods.CLASS
    physics: hmcode2020
    # These are part of the prior. w_early is w0 + wa: dark energy is negligible early on.
    bounds: {w_early: [-3.5, -0.25], Omega_m: [0.05, 0.95]}

likelihood:
  kids_emu_likelihoods.KV450:
  kids_emu_likelihoods.JLABinned:
  bao.desi_dr2:

params:
  S8:
    prior: {min: 0.5, max: 1.1}
    ref: {dist: norm, loc: 0.74, scale: 0.02}
    proposal: 0.02
    latex: S_8
  omega_cdm:
    prior: {min: 0.05, max: 0.3}
    ref: {dist: norm, loc: 0.117, scale: 0.002}
    proposal: 0.003
    latex: \omega_\mathrm{cdm}
  omega_b:  # from nucleosynthesis
    prior: {dist: norm, loc: 0.02218, scale: 0.00055}
    proposal: 0.0004
    latex: \omega_\mathrm{b}
  h:
    prior: {min: 0.55, max: 0.85}
    ref: {dist: norm, loc: 0.675, scale: 0.003}
    proposal: 0.004
    latex: h
  n_s:
    prior: {min: 0.84, max: 1.1}
    latex: n_\mathrm{s}
  w0_fld:
    prior: {min: -1.5, max: 0}
    ref: {dist: norm, loc: -0.88, scale: 0.02}
    proposal: 0.03
    latex: w_0
  wa_fld:
    prior: {min: -3, max: 2}
    ref: {dist: norm, loc: -0.4, scale: 0.05}
    proposal: 0.1
    latex: w_a
  mnu: 0.06
  log10T_heat_hmcode:
    prior: {min: 7.3, max: 8.3}
    latex: \log_{10}T_\mathrm{AGN}
  Omega_m:
    latex: \Omega_\mathrm{m}
  sigma8:
    latex: \sigma_8

sampler:
  kids_emu_likelihoods.Sampler:  # or mcmc

output: chains/multiprobe
