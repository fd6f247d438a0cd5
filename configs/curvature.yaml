# Newton's method measures the curvature, and BFGS learns it from the gradients. Descent knows only the slope.
# Compare: gdrun compare curvature
description: Descent against Newton and BFGS
function: 10(y - x^2)^2 + (1 - x)^2
start: {x: -1.2, y: 1}
optimizer: newton
compare: [bgd, bfgs, newton]
