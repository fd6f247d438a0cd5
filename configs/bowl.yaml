# In a round bowl the gradient points straight at the minimum. Each update closes a tenth of the way.
description: A round bowl
function: (x - 10)^2 + (y - 10)^2
start: {x: 20, y: 20}
step_size: 0.05
max_iterations: 100
