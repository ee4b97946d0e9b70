# The `open` model: the default's network, on simulated scenes alone. docs/training.md has the commands.
start_from: null
licence: Apache-2.0
trained_on: 5,120 views of the built-in simulator, whose exact depth was the teacher.
simulated_scenes: 640
steps: 43000
batch: 20
crop_px: [256, 384]
learning_rate: 3.0e-3
weight_decay: 0.05
workers: 10
echo: 2
compile: true
