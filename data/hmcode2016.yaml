# HMcode-2016 with one 0.06 eV neutrino: the physics of KV-450 and KiDS-1000.
extra_args:
  non_linear: hmcode
  hmcode_version: '2016'
  N_ncdm: 1
  m_ncdm: 0.06
  N_ur: 2.0328
  P_k_max_1/Mpc: 40
defaults:
  c_min: 3.13  # no baryon feedback
ranges:
  omega_b: [0.018, 0.027]
  h: [0.6, 0.85]
  n_s: [0.7, 1.3]
  c_min: [2, 3.2]
regions:
  core:  # where cosmic-shear posteriors lie
    ranges: {omega_cdm: [0.035, 0.4], S8: [0.45, 1.2]}
    train: 512
    test: 100
  wide:  # the KV-450 prior
    ranges: {omega_cdm: [0.01, 0.99], ln_A_s_1e10: [1.5, 5]}
    train: 256
    test: 40
  low_amplitude:  # the KiDS-1000 prior
    ranges: {omega_cdm: [0.04, 0.3], S8: [0.1, 1.3]}
    train: 64
    test: 16
