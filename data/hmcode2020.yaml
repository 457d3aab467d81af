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
  m_ncdm: [0, 0.167]
  w0_fld: [-1.5, 0]
  w_early: [-3.5, -0.25]  # w0 + wa
  log10T_heat_hmcode: [7.3, 8.3]
bounds:
  Omega_m: [0.05, 0.95]  # HMcode breaks down where the dark energy density is negative
regions:
  core:  # where cosmic-shear posteriors lie
    ranges: {S8: [0.5, 1.1]}
    train: 1024
    test: 100
  wide:  # for priors on A_s
    ranges: {ln_A_s_1e10: [1.6, 4]}
    train: 96
    test: 12
