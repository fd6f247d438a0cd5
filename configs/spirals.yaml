# No straight line parts the spirals, but a small network can. Adam gets there in far fewer epochs.
# Compare: gdrun compare spirals
description: A network on two spirals, SGD against Adam
data: {shape: spirals, samples: 400, noise: 0.03, validation: 0.2}
model: {hidden: [32, 32], activation: relu}
optimizer: adam
batch_size: 32
max_epochs: 100
compare: [{name: sgd, optimizer: mbgd}, adam]
