# Adam moves each parameter by about the step, whatever the size of its gradient.
description: Adam on the plane
data:
  samples: 1000
  features:
    x1: {linspace: [0, 9]}
    x2: {linspace: [4, 13]}
  target: y = 2x1 + 3x2
intercept: false
optimizer: adam
step_size: 2
max_iterations: 100
stop: {loss: 0.01}
