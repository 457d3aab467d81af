"""The names by which CLASS, CAMB and their users know the cosmological parameters.

Cobaya cannot tell them from nuisance parameters, so these lists do.
"""

from .parameters import EQUIVALENTS, FEEDBACK

# Each fixes H0 through the CMB's acoustic scale.
ACOUSTIC_SCALES = ("theta_s_100", "100*theta_s", "theta_star_100", "100*theta_star")
ACOUSTIC_SCALES_OF_CAMB = ("cosmomc_theta", "thetastar")

# They shape the expansion or P(k,z) in the stock CLASS, whose other parameters act only beside
# one of these or a switch. A trained file or a modified CLASS is asked for its own.
OF_CLASS = frozenset(
    {
        *(name for group in EQUIVALENTS for name in group if name not in ("mnu", "w_early")),
        *FEEDBACK,
        *ACOUSTIC_SCALES,
        *("n_s", "alpha_s", "beta_s", "k_pivot", "f_bi", "f_cdi", "f_nid", "f_niv"),
        *("T_cmb", "Omega_g", "omega_g", "YHe", "varying_alpha", "varying_me"),
        *("N_ur", "N_eff", "Neff", "Omega_ur", "omega_ur", "ceff2_ur", "cvis2_ur"),
        *("N_ncdm", "deg_ncdm", "T_ncdm", "ksi_ncdm", "Omega_ncdm", "omega_ncdm"),
        *("Omega_k", "Omega_Lambda", "Omega_fld", "Omega_scf", "Omega_EDE", "w0_fld", "cs2_fld"),
        *("Omega_dcdmdr", "omega_dcdmdr", "Omega_ini_dcdm", "omega_ini_dcdm"),
        *("Gamma_dcdm", "tau_dcdm", "Omega_idm", "omega_idm", "f_idm", "m_idm"),
        *("N_idr", "xi_idr", "a_idm_dr", "Gamma_0_nadm", "cross_idm_b", "u_idm_g"),
        *("N_dg", "a_dark", "cross_idm_g", "c_gamma_over_c_fld", "z_infinity"),
        *("DM_annihilation_efficiency", "DM_annihilation_cross_section", "DM_annihilation_mass"),
        *("DM_decay_fraction", "DM_decay_Gamma"),
        *("PBH_evaporation_fraction", "PBH_accretion_fraction"),
    }
)
# The same of CAMB, and ours, where CLASS has no parameter of that meaning.
OF_OTHERS = frozenset(
    {
        *ACOUSTIC_SCALES_OF_CAMB,
        *("mnu", "w_early", "nnu", "omnuh2", "meffsterile", "TCMB"),
    }
)
# CAMB's feedback, which is not that of the `c_min` and `eta_0` of CLASS.
FEEDBACK_OF_CAMB = frozenset(
    {
        *("HMCode_A_baryon", "HMCode_eta_baryon", "SPk_fb_a", "SPk_fb_pow"),
        *("SPk_alpha", "SPk_beta", "SPk_gamma", "SPk_epsilon"),
    }
)
# They change the CMB, and neither the expansion nor P(k,z).
OF_CMB_ALONE = frozenset(
    {
        *("tau_reio", "z_reio", "reionization_width", "reionization_exponent"),
        *("helium_fullreio_redshift", "helium_fullreio_width"),
        *("r", "n_t", "alpha_t", "A_L", "Alens"),
    }
)
