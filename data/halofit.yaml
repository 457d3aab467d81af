# Halofit with three neutrinos of equal mass m_ncdm: the physics of KiDS-450.
extra_args:
  non_linear: halofit
  N_ncdm: 1
  deg_ncdm: 3
  N_ur: 0.00641
  P_k_max_1/Mpc: 40
defaults:
  m_ncdm: 0.02
ranges:
  omega_b: [0.018, 0.027]
  h: [0.6, 0.85]
  n_s: [0.7, 1.3]
  m_ncdm: [0.02, 0.334]
regions:
  core:  # where cosmic-shear posteriors lie
    ranges: {omega_cdm: [0.035, 0.4], S8: [0.4, 1.2]}
    train: 1024
    test: 100
  wide:  # the KiDS-450 prior
    ranges: {omega_cdm: [0.01, 0.4], ln_A_s_1e10: [1.5, 5]}
    train: 256
    test: 40
