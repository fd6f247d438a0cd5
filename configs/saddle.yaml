# From y = 0 the gradient never points away from the saddle at (0, 0). A little noise does.
# Compare: gdrun compare saddle
description: Stuck on a saddle, and shaken off it
function: x^2 + (y^2 - 1)^2
start: {x: 1, y: 0}
step_size: 0.05
max_iterations: 150
compare:
  - {name: plain}
  - {name: noisy, gradient_noise: 0.01}
