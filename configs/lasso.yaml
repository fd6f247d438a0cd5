# With l1, plain descent is ISTA. FISTA adds momentum, and closes the gap as 1/k² in place of 1/k.
# Compare: gdrun compare lasso
description: A lasso, by ISTA and FISTA
data: {samples: 100, features: 40, condition: 10000, noise: 0.1}
l1: 0.01
optimizer: fista
stop: {gap: 1e-8}
compare: [{name: ista, optimizer: bgd}, fista]
