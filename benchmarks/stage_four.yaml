# A SIMULATED survey much like Euclid, in w0waCDM, with 40 parameters. Nine are of cosmology and
# feedback, and two of alignments. Each of its 10 bins has a shift and a calibration. A smaller
# survey of four bins adds the other nine.

theory:
  kids_emu_likelihoods.Emulator:
    physics: hmcode2020
    bounds: {w_early: [-3.5, -0.25], Omega_m: [0.05, 0.95]}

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
      bands: 20
      truth: {S8: 0.82, omega_cdm: 0.12, h: 0.68, n_s: 0.965, mnu: 0.1, shear_A_IA: 1}
    dz_sigma: 0.003
    m_sigma: 0.005
  smaller:
    class: kids_emu_likelihoods.CosmicShear
    prefix: small
    simulate:
      nz: {edges: [0.2, 0.4, 0.6, 0.9, 1.3]}
      truth: {S8: 0.82, omega_cdm: 0.12, h: 0.68, n_s: 0.965, mnu: 0.1, small_A_IA: 1}
    dz_sigma: 0.02
    m_sigma: 0.01

params:
  S8: {prior: {min: 0.6, max: 1}, ref: 0.82, proposal: 0.001}
  omega_cdm: {prior: {min: 0.07, max: 0.2}, ref: 0.12, proposal: 0.001}
  omega_b: {prior: {dist: norm, loc: 0.0224, scale: 0.0005}}
  h: {prior: {min: 0.6, max: 0.85}, ref: 0.68, proposal: 0.002}
  n_s: {prior: {min: 0.85, max: 1.1}, ref: 0.965, proposal: 0.003}
  w0_fld: {prior: {min: -1.5, max: -0.5}, ref: -1, proposal: 0.01}
  wa_fld: {prior: {min: -2, max: 1}, ref: 0, proposal: 0.03}
  mnu: {prior: {min: 0, max: 0.5}, ref: 0.1, proposal: 0.02}
  log10T_heat_hmcode: {prior: {min: 7.3, max: 8.3}, ref: 7.8, proposal: 0.02}
  shear_A_IA: {prior: {min: -6, max: 6}, ref: 1, proposal: 0.005}
  shear_eta_IA: {prior: {min: -5, max: 5}, ref: 0, proposal: 0.02}
  Omega_m:
  sigma8:

sampler:
  kids_emu_likelihoods.Sampler:
    effective_samples: 1000

output: chains/stage_four
