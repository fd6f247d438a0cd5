# Each update sees all 1,000 rows. Compare: gdrun compare bgd sgd mbgd
description: Batch gradient descent on an exact plane
data:
  samples: 1000
  features:
    x1: {linspace: [0, 9]}
    x2: {linspace: [4, 13]}
  target: y = 2x1 + 3x2
intercept: false
optimizer: bgd
step_size: 0.01
max_iterations: 100
stop: {loss: 0.01}
