# Looking ahead damps the overshoot of plain momentum.
description: Nesterov momentum on the plane
data:
  samples: 1000
  features:
    x1: {linspace: [0, 9]}
    x2: {linspace: [4, 13]}
  target: y = 2x1 + 3x2
intercept: false
optimizer: {name: nesterov, beta: 0.7}
step_size: 0.01
max_iterations: 100
stop: {loss: 0.01}
