# The step is above the limit 2/L = 0.019048, so each update overshoots by more than it gains.
description: A step that is slightly too large
data:
  samples: 1000
  features:
    x1: {linspace: [0, 9]}
    x2: {linspace: [4, 13]}
  target: y = 2x1 + 3x2
intercept: false
optimizer: bgd
step_size: 0.02
max_iterations: 100
expect: {status: diverged}
