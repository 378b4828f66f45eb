"""Imputers: strategies that fill holes."""
