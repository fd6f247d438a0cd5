# Every setting in force. `gdrun run` on this file repeats the run.
name: bgd
data:
  validation: 0.0
  seed: 0
  x: [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]
  y: [3.0, 5.0, 7.0, 9.0, 11.0, 13.0]
model: linear
intercept: true
loss: half_mse
l2: 0.0
standardize: false
start: 0.0
optimizer: bgd
batch_size: full
sampling: shuffle
step_size: 0.05
schedule: constant
gradient_noise: 0.0
max_iterations: 12
record_every: auto
seed: 0
repeats: 1
engine: numpy
