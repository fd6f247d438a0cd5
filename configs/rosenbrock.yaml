# The valley is easy to find and hard to follow: it is narrow, and it bends.
# Compare: gdrun compare rosenbrock
description: Rosenbrock's curved valley
function: 100(y - x^2)^2 + (1 - x)^2
start: {x: -1.2, y: 1}
optimizer: momentum
step_size: 0.001
max_iterations: 3000
compare:
  - bgd
  - momentum
  - {optimizer: adam, step_size: 0.05}
