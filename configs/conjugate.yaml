# With exact steps, descent zigzags at right angles. Conjugate gradient needs one step for each variable.
# Compare: gdrun compare conjugate
description: Conjugate gradient on a quadratic
function: (x^2 + 10y^2)/2
start: {x: 10, y: 1}
optimizer: cg
step_size: exact
compare:
  - {optimizer: bgd, step_size: exact}
  - {optimizer: cg, step_size: exact}
