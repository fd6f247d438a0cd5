# Each update sees one random row: a thousand times cheaper than bgd, and noisy.
description: Stochastic gradient descent on an exact plane
data:
  samples: 1000
  features:
    x1: {linspace: [0, 9]}
    x2: {linspace: [4, 13]}
  target: y = 2x1 + 3x2
intercept: false
optimizer: sgd
sampling: with_replacement
step_size: 0.01
max_iterations: 100
stop: {loss: 0.01}
