# Each update sees ten random rows: nearly as cheap as sgd, nearly as smooth as bgd.
description: Mini-batch gradient descent on an exact plane
data:
  samples: 1000
  features:
    x1: {linspace: [0, 9]}
    x2: {linspace: [4, 13]}
  target: y = 2x1 + 3x2
intercept: false
optimizer: mbgd
batch_size: 10
sampling: with_replacement
step_size: 0.01
max_iterations: 100
stop: {loss: 0.01}
