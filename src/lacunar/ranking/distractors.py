"""Shuffled copies of real features, which show what a ranker makes of irrelevant ones."""

import attrs
import numpy as np

from lacunar.arrays import Floats
from lacunar.tables import Table


def with_distractors(features: Table, count: int, rng: np.random.Generator) -> Table:
    """The features followed by `count` distractors, copied evenly from them.

    Only the observed values are shuffled: a copy's holes depend on whatever the original's do.
    """
    sources = np.resize(rng.permutation(features.n_columns), count)
    copies = features.values.T[sources]
    taken, columns = set(features.names), []
    for number, (source, copy) in enumerate(zip(sources, copies, strict=True), start=1):
        observed = np.flatnonzero(~features.holes[:, source])
        copy[observed] = rng.permutation(copy[observed])
        name = f"distractor {number}"
        while name in taken:
            name += "_"
        columns.append(attrs.evolve(features.columns[source], name=name))
    return features.join(Table(copies.T, tuple(columns)))


def empirical_p(scores: Floats, distractors: Floats) -> Floats:
    """The share of distractors that score as high, counting the feature itself among them."""
    higher = len(distractors) - np.searchsorted(np.sort(distractors), scores)
    return np.asarray((1 + higher) / (1 + len(distractors)))
