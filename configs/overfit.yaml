# A low degree misses the curve, and a high one follows the noise. The rows held out show both.
# Sweep the degree:   gdrun sweep overfit
# Tame a high degree: gdrun sweep overfit --over l2=log:1e-9:1:10
description: Under- and overfitting, by degree and l2
data:
  samples: 60
  features: {x: {uniform: [-1, 1]}}
  target: y = sin(3x)
  noise: 0.25
  validation: 0.65
  degree: 12
  seed: 5
sweep:
  data.degree: [1, 2, 3, 4, 5, 6, 8, 10, 12]
