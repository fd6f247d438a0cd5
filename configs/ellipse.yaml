# The steeper direction, x, settles first, so the path bends.
description: An elliptical bowl
function: 3x^2 + 2y^2
start: {x: 5, y: 5}
step_size: 0.02
max_iterations: 100
