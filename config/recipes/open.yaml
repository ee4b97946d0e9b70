# The `open` model: the default's network, on simulated scenes alone. docs/training.md has the commands.
# The weights of step 6,000 validated best before averaging, and were the ones averaged.
start_from: open_3
start_share: 0.4
licence: Apache-2.0
trained_on: >-
  1,600 simulated views with thin things, sparse rigs, rain and night, and averaged with the weights from before.
  Exact depth was the teacher.
teacher: exact
simulated_scenes: 200
augmentation: {farthest_of: 3, slip_px: 3, widened_share: 0.7, pasted_share: 0.1, rain_share: 0.05, night_share: 0.05}
thin_weight: 3
loss: {squared: 6, detail: 0.1, topology: 0, photometric: 0, anchor: 0}
distillation: {basis: bior3.3, boundary: whole, form: masked_l2, levels: 2, adaptive: false, scales: [1, 16, 32]}
steps: 15000
checkpoint_steps: 1000
batch: 8
crop_px: [192, 256]
learning_rate: 5.0e-4
weight_decay: 0.03
workers: 0
compile: true
