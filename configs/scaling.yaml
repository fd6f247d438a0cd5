# Area is some 50 times the size of rooms, so a step that is safe for one hardly moves the other.
# Compare: gdrun compare scaling
description: Features of very different sizes, raw and standardized
data:
  samples: 200
  features:
    area: {uniform: [30, 200]}
    rooms: {uniform: [1, 6]}
  target: price = 50 + 2area + 15rooms
  noise: 10
optimizer: bgd
standardize: false
start: 0
max_iterations: 200
compare:
  - {name: raw}
  - {name: standardized, standardize: true}
