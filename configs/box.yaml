# The bowl's bottom lies outside the box. Each step is projected back, so the path slides along a wall.
description: A projected path
function: (x - 3)^2 + 2(y - 1)^2 + 1.5(x - 3)*(y - 1)
start: {x: -2, y: -2}
bounds: {x: [-2.5, 0.5], y: [-2.5, 2.5]}
optimizer: bgd
step_size: 0.05
stop: {gradient_norm: 1e-6}
