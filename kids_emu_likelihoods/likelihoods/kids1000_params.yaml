k1000_A_IA:
  prior: {min: -6, max: 6}
  ref: {dist: norm, loc: 0.6, scale: 0.2}
  proposal: 0.3
  latex: A_\mathrm{IA}^\mathrm{K1000}
k1000_A_bary:  # with `baryons: AGN`
  prior: {min: 0, max: 2}
  proposal: 0.4
  latex: A_\mathrm{bary}^\mathrm{K1000}
# The redshift shifts are L u, where L is the Cholesky factor of their covariance.
k1000_uz1:
  prior: {dist: norm, loc: 0, scale: 1}
  proposal: 0.9
  latex: u_{z,1}
k1000_uz2:
  prior: {dist: norm, loc: -0.181, scale: 1}
  proposal: 0.9
  latex: u_{z,2}
k1000_uz3:
  prior: {dist: norm, loc: -1.11, scale: 1}
  proposal: 0.9
  latex: u_{z,3}
k1000_uz4:
  prior: {dist: norm, loc: -1.395, scale: 1}
  proposal: 0.9
  latex: u_{z,4}
k1000_uz5:
  prior: {dist: norm, loc: 1.265, scale: 1}
  proposal: 0.9
  latex: u_{z,5}
