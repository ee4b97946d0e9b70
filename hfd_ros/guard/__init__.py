"""What the sweep alone says about a frame, and no network may overrule: which returns stay, and where none came."""
