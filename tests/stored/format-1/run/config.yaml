# Every setting in force. `gdrun run` on this file repeats the run.
name: homes
data:
  file: data.parquet
  target: price
  features: [area, town]
  validation: 0.0
  seed: 0
  digest: 3a8599ebd940ba39480650f13d193d49
model: linear
intercept: true
loss: half_mse
l2: 0.0
standardize: true
start: 0.0
optimizer: bgd
batch_size: full
sampling: shuffle
step_size: barzilai_borwein
schedule: constant
gradient_noise: 0.0
max_iterations: 20000
record_every: auto
seed: 0
repeats: 1
engine: numpy
stop: {relative_gradient: 1.0e-10, stationary: true}
