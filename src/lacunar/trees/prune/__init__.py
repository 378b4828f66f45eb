"""Pruning a grown tree, and choosing its size."""
