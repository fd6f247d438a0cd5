# Four minima, all of them 0. The start decides which one is found.
# Compare: gdrun compare himmelblau
description: Himmelblau's four minima
function: (x^2 + y - 11)^2 + (x + y^2 - 7)^2
start: {x: 0, y: 0}
optimum: 0
compare:
  - {name: north-east, start: {x: 0, y: 0}}
  - {name: north-west, start: {x: -1, y: 0.5}}
  - {name: south-west, start: {x: -1, y: -2}}
  - {name: south-east, start: {x: 0.5, y: -2}}
