# A line at 656.3 nm on a background. The names that are not columns are the parameters, and need no start.
description: A curve fit in real units, with no start
data:
  samples: 120
  features:
    nm: {linspace: [640, 670]}
  target: counts = 52000 exp(-(nm - 656.3)^2/(2 * 1.8^2)) + 8000
  noise: 900
model: height * exp(-(nm - centre)^2/(2 * width^2)) + background
start: search
