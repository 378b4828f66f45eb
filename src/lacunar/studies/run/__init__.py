"""Doing the fits, here or in workers, and keeping their results."""
