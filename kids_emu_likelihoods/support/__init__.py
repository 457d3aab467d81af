"""Files, options, covariances and jobs, which every other part uses."""
