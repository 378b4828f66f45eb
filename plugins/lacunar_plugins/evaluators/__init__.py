"""Evaluators: ways of scoring a strategy."""
