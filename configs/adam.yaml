# Adam moves each parameter by about the step, whatever the size of its gradient.
description: Adam on the plane
data:
  samples: 1000
  features:
    x1: {linspace: [0, 9]}
    x2: {linspace: [4, 13]}
  target: y = 2x1 + 3x2
intercept: false
optimizer: {name: adam, beta1: 0.8}
step_size: 0.5
max_iterations: 100
stop: {loss: 0.01}
