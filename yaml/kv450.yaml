# KV-450 cosmic shear, as in Hildebrandt et al. (2020). The data are downloaded on first use.

theory:
  kids_emu_likelihoods.Emulator:  # or kids_emu_likelihoods.CLASS
    physics: hmcode2016
    bounds: {ln_A_s_1e10: [1.7, 5]}

likelihood:
  kids_emu_likelihoods.KV450:

params:
  # Uniform in ln S8 within `bounds` is the published prior, uniform in ln A_s, and it
  # straightens the posterior. This range holds all of that prior.
  ln_S8:
    prior: {min: -3.9, max: 2.7}
    ref: {dist: norm, loc: -0.3, scale: 0.03}
    proposal: 0.04
    drop: true
    latex: \ln S_8
  S8:
    value: "lambda ln_S8: np.exp(ln_S8)"
    latex: S_8
  omega_cdm:
    prior: {min: 0.01, max: 0.99}
    ref: {dist: norm, loc: 0.12, scale: 0.01}
    proposal: 0.03
    latex: \omega_\mathrm{cdm}
  omega_b:
    prior: {min: 0.01875, max: 0.02625}
    latex: \omega_\mathrm{b}
  h:
    prior: {min: 0.64, max: 0.82}
    latex: h
  n_s:
    prior: {min: 0.7, max: 1.3}
    latex: n_\mathrm{s}
  c_min:
    prior: {min: 2, max: 3.13}
    latex: c_\mathrm{min}
  Omega_m:
    latex: \Omega_\mathrm{m}
  sigma8:
    latex: \sigma_8
  ln_A_s_1e10:
    latex: \ln(10^{10}A_\mathrm{s})

sampler:
  kids_emu_likelihoods.Sampler:  # or mcmc

output: chains/kv450
