# The model is a formula: x is a column, and the names in start are its parameters.
description: A nonlinear fit to a saturating curve
data:
  samples: 60
  features:
    x: {linspace: [0, 8]}
  target: y = 3(1 - exp(-0.6x))
  noise: 0.08
model: b1 * (1 - exp(-b2 * x))
start: {b1: 1, b2: 1.5}
step_size: backtracking
stop: {gradient_norm: 1e-6}
