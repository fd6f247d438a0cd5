# With maximize, each update goes up the gradient.
description: Gradient ascent to the top of a hill
function: 10 - (x - 1)^2 - 2(y + 2)^2 + x*y
maximize: true
start: {x: -4, y: 3}
step_size: 0.1
stop: {gradient_norm: 1e-6}
