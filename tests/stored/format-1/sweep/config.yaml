# The settings and the grid of this sweep.
name: fit
data:
  validation: 0.0
  seed: 0
  x: [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]
  y: [3.0, 5.0, 7.0, 9.0, 11.0, 13.0]
model: linear
intercept: true
loss: half_mse
l2: 0.0
standardize: auto
sampling: shuffle
gradient_noise: 0.0
max_iterations: 12
record_every: auto
seed: 0
repeats: 1
engine: auto
sweep:
  step_size: [0.01, 0.05, 5]
