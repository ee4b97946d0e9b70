"""Labels, losses and the trainer."""
