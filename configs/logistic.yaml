# The target is a score, and each label is drawn from its sigmoid. Predictions are probabilities.
description: Two classes, by logistic regression
data:
  samples: 400
  features:
    x1: {normal: [0, 1]}
    x2: {normal: [0, 1]}
  target: y = 0.5 + 2x1 - 3x2
  validation: 0.2
loss: logistic
optimizer: bgd
step_size: 2
stop: {gradient_norm: 1e-5}
predict: [[1, 0], [0, 1]]
