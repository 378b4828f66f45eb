"""Rankers: strategies that order features by relevance to a target."""
