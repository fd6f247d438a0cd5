# Steep walls around a flat, bent floor. The minimum is 0, at (3, 0.5).
# Compare: gdrun compare beale
description: Beale's function
function: (1.5 - x + x*y)^2 + (2.25 - x + x*y^2)^2 + (2.625 - x + x*y^3)^2
start: {x: 1, y: 1.5}
optimum: 0
compare: [bgd, cg, bfgs]
