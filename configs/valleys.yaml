# Descent finds the valley that it starts in, not the deepest. See: gdrun sweep valleys
description: Two valleys, of which the start picks one
function: x^4 - 3x^2 + x
start: {x: 2}
step_size: 0.01
max_iterations: 300
sweep:
  start: lin:-2:2:9
