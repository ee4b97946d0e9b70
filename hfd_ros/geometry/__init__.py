"""Camera models, projection and point clouds."""
