"""A tree in words and pictures."""
