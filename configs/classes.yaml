# Softmax gives each class a score. Where one score leads, that class has its region.
description: Three classes and their regions
data: {shape: blobs, classes: 3, samples: 300, noise: 0.55, validation: 0.2}
loss: softmax
l2: 0.001
predict: [[1, 0], [-1, 1]]
