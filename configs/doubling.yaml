# Small enough to follow by hand: the weight goes from 1 to 2.
description: Learning to double a number
data:
  x: [1, 2, 3]
  y: [2, 4, 6]
intercept: false
loss: mse
start: 1
optimizer: bgd
step_size: 0.01
max_epochs: 100
predict: [4]
