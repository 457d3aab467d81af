# The priors of each model of alignments, for a survey whose own yaml has none for it.
# A name gets the survey's prefix. One that ends in # is repeated for each bin.
NLA:
  A_IA: &amplitude
    prior: {min: -6, max: 6}
    ref: {dist: norm, loc: 0.5, scale: 0.2}
    proposal: 0.4
    latex: A_\mathrm{IA}
per_bin:
  A_IA#:
    prior: {min: -6, max: 6}
    ref: {dist: norm, loc: 0.5, scale: 0.2}
    proposal: 0.5
    latex: A_{\mathrm{IA},#}
NLA-M:  # KiDS-Legacy's priors on red galaxies, without their correlation
  A_IA:
    prior: {dist: norm, loc: 5.74, scale: 0.29}
    proposal: 0.29
    latex: A_\mathrm{IA}
  beta_IA:
    prior: {dist: norm, loc: 0.44, scale: 0.034}
    proposal: 0.034
    latex: \beta_\mathrm{IA}
  log10M#:  # fixed at `log10_masses`
    latex: \log_{10} M_{#}
TATT:  # DES's priors
  A_IA: *amplitude
  eta_IA:
    prior: {min: -5, max: 5}
    ref: {dist: norm, loc: 0, scale: 0.5}
    proposal: 1.5
    latex: \eta_\mathrm{IA}
  A2_IA:
    prior: {min: -5, max: 5}
    ref: {dist: norm, loc: 0, scale: 0.2}
    proposal: 0.4
    latex: A_{2,\mathrm{IA}}
  eta2_IA:
    prior: {min: -5, max: 5}
    ref: {dist: norm, loc: 0, scale: 0.5}
    proposal: 1.5
    latex: \eta_{2,\mathrm{IA}}
  b_TA:
    prior: {min: 0, max: 2}
    proposal: 0.5
    latex: b_\mathrm{TA}
