"""Measures the pipeline."""
