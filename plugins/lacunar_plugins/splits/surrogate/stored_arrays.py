"""How surrogates are stored.

`columns` is (splits, ranks), with -1 where there are no more. `rules` is (splits, ranks, 4).
`subsets` lists, in rising order for each split, the levels of its unordered surrogates as
`(rank << RANK_SHIFT) + 2 * level`, plus one for a level that goes right.
"""

THRESHOLD, LOW_SIDE, AGREEMENT, ADJUSTED = range(4)
RANK_SHIFT = 32
