# At a constant step SGD hovers on a floor that its noise sets. SAGA takes the noise out, and goes on down.
# Compare: gdrun compare variance
description: SGD's noise floor against SAGA
data: {samples: 200, features: 5}
loss: logistic
l2: 0.01
optimizer: saga
step_size: 0.05
max_epochs: 30
compare: [sgd, saga]
