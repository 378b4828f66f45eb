"""Split handlers: what a tree does with a hole."""
