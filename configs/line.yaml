# `gdrun run line` fits with batch descent; `gdrun compare line` races the three methods below.
description: A straight line through noisy points
data:
  samples: 100
  features:
    x: {uniform: [0, 1]}
  target: y = 5 + 3x
  noise: 0.2
optimizer: bgd
step_size: 0.2
max_iterations: 1000
compare:
  - bgd
  - {optimizer: sgd, step_size: 0.2, sampling: cyclic, max_epochs: 1}
  - {optimizer: mbgd, batch_size: 10, step_size: 0.02, sampling: cyclic, max_epochs: 100}
