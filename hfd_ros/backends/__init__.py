"""The runtimes that the student runs on. Each module has `start(model) -> Backend` and is imported when chosen."""
