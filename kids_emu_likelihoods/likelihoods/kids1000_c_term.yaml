k1000_dc:
  prior: {dist: norm, loc: 0, scale: 0.00023}
  proposal: 0.0002
  latex: \delta c^\mathrm{K1000}
