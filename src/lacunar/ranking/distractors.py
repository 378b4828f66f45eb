"""Shuffled copies of real features, which show what a ranker makes of irrelevant ones."""

import itertools

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.tables import Table


def with_distractors(features: Table, count: int, rng: np.random.Generator) -> Table:
    """The features followed by `count` distractors, copied evenly from them."""
    sources = np.resize(rng.permutation(features.n_columns), count)
    return features.join(as_distractors(shuffled(features.select(sources), rng), features))


def shuffled(table: Table, rng: np.random.Generator) -> Table:
    """Each column's observed values in random order. Holes stay, and so do their causes.

    Parameters
    ----------
    table : Table
        The columns to copy.
    rng : numpy.random.Generator
        The source of all randomness.
    """
    copies = table.values.T.copy()
    for copy, holes in zip(copies, table.holes.T, strict=True):
        copy[~holes] = rng.permutation(copy[~holes])
    return table.with_values(copies.T)


def as_distractors(copies: Table, beside: Table) -> Table:
    """The copies under names that the other table does not use.

    Parameters
    ----------
    copies : Table
        Shuffled columns.
    beside : Table
        The table that they will join.
    """
    taken = set(beside.names)
    free = (name for n in itertools.count(1) if (name := f"distractor {n}") not in taken)
    return Table(copies.values, tuple(attrs.evolve(c, name=next(free)) for c in copies.columns))


def empirical_p(scores: Floats, distractors: Floats) -> Floats:
    """The share of distractors that score as high, counting the feature itself among them."""
    higher = len(distractors) - np.searchsorted(np.sort(distractors), scores)
    return np.asarray((1 + higher) / (1 + len(distractors)))
