# KiDS-450 band powers, with the priors of Mootoovaloo (2021). The data are downloaded on first use.

theory:
  kids_emu_likelihoods.Emulator:  # or kids_emu_likelihoods.CLASS
    physics: halofit
    bounds: {ln_A_s_1e10: [1.7, 5]}

likelihood:
  kids_emu_likelihoods.KiDS450:

params:
  # Uniform in ln S8 within `bounds` is the published prior, uniform in ln A_s, and it
  # straightens the posterior. This range holds all of that prior.
  ln_S8:
    prior: {min: -4.5, max: 2.1}
    ref: {dist: norm, loc: -0.4, scale: 0.03}
    proposal: 0.08
    drop: true
    latex: \ln S_8
  S8:
    value: "lambda ln_S8: np.exp(ln_S8)"
    latex: S_8
  omega_cdm:
    prior: {min: 0.01, max: 0.40}
    ref: {dist: norm, loc: 0.12, scale: 0.01}
    proposal: 0.03
    latex: \omega_\mathrm{cdm}
  omega_b:
    prior: {min: 0.019, max: 0.026}
    latex: \omega_\mathrm{b}
  h:
    prior: {min: 0.64, max: 0.82}
    latex: h
  n_s:
    prior: {min: 0.7, max: 1.3}
    latex: n_\mathrm{s}
  mnu:
    prior: {min: 0.06, max: 1}
    latex: \sum m_\nu
  Omega_m:
    latex: \Omega_\mathrm{m}
  sigma8:
    latex: \sigma_8
  ln_A_s_1e10:
    latex: \ln(10^{10}A_\mathrm{s})

sampler:
  kids_emu_likelihoods.Sampler:  # or mcmc

output: chains/kids450
