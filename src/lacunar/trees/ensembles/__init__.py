"""Many unpruned trees on one prepared sample, each with its own targets and weights."""
