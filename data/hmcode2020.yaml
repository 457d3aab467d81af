# HMcode-2020 with baryon feedback, three neutrinos of equal mass m_ncdm, and w0-wa dark energy.
extra_args:
  non_linear: hmcode
  hmcode_version: 2020_baryonic_feedback
  N_ncdm: 1
  deg_ncdm: 3
  N_ur: 0.00641
  Omega_Lambda: 0
  P_k_max_1/Mpc: 40
defaults:
  m_ncdm: 0.02
  w0_fld: -1
  wa_fld: 0
ranges:
  omega_cdm: [0.05, 0.3]
  omega_b: [0.019, 0.026]
  h: [0.55, 0.85]
  n_s: [0.8, 1.15]
  m_ncdm: [0, 0.2]
  w0_fld: [-2, 0]
  w_early: [-3.5, -0.25]  # w0 + wa
  log10T_heat_hmcode: [7.3, 8.3]
bounds:
  Omega_m: [0.05, 0.95]  # HMcode breaks down where the dark energy density is negative
regions:
  posteriors:  # where those of cosmic shear lie
    ranges:
      {S8: [0.68, 0.9], omega_cdm: [0.07, 0.255], h: [0.64, 0.82], n_s: [0.84, 1.1], w0_fld: -1, w_early: -1}
    train: 128
    test: 32
  lcdm:
    ranges: {S8: [0.5, 1.1], w0_fld: -1, w_early: -1}
    train: 448
    test: 60
  lcdm_amplitudes:  # the prior of DES Y3 + KiDS-1000
    ranges: {S8: [0.1, 1.3], w0_fld: -1, w_early: -1}
    train: 64
    test: 12
  core:  # free dark energy
    ranges: {S8: [0.5, 1.1], m_ncdm: [0, 0.167], w0_fld: [-1.5, 0]}
    train: 1024
    test: 100
  phantom:
    ranges: {S8: [0.5, 1.1], w0_fld: [-2, -1.5]}
    train: 144
    test: 16
  amplitudes:
    ranges: {S8: [0.1, 1.3]}
    train: 128
    test: 16
  wide:  # for priors on A_s
    ranges: {ln_A_s_1e10: [1.6, 4], m_ncdm: [0, 0.167], w0_fld: [-1.5, 0]}
    train: 96
    test: 12
