# JLA's 740 supernovae in flat wCDM. The data are downloaded on first use.

theory:
  kids_emu_likelihoods.Emulator:  # or kids_emu_likelihoods.CLASS
    extra_args: {Omega_Lambda: 0, YHe: 0.245}

likelihood:
  kids_emu_likelihoods.JLA:

params:
  Omega_m:
    prior: {min: 0.001, max: 0.6}
    ref: {dist: norm, loc: 0.25, scale: 0.02}
    proposal: 0.04
    latex: \Omega_\mathrm{m}
  w0_fld:
    prior: {min: -2, max: 0}
    ref: {dist: norm, loc: -0.9, scale: 0.05}
    proposal: 0.1
    latex: w
  # Supernovae measure neither of these. The baryons are few so that Omega_m can go low, and
  # CLASS then needs the helium fraction, YHe, to be given.
  h: 0.7
  Omega_b: 0.001

sampler:
  kids_emu_likelihoods.Sampler:  # or mcmc

output: chains/jla
