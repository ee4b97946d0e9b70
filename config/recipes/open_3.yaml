# `open_2`, with larger errors of calibration: the `open` of release 0.2.0. docs/training.md has the commands.
start_from: open_2
licence: Apache-2.0
trained_on: the same views, with larger errors of calibration.
teacher: exact
simulated_scenes: 400
augmentation: {farthest_of: 3, slip_px: 3, widened_share: 0.6}
loss: {squared: 6, detail: 0.1, topology: 0, photometric: 0, anchor: 0}
distillation: {basis: bior3.3, boundary: whole, form: masked_l2, levels: 2, adaptive: false, scales: [1, 16, 32]}
steps: 1000
checkpoint_steps: 250
batch: 8
crop_px: [192, 256]
learning_rate: 3.0e-4
weight_decay: 0.03
workers: 0
