"""A slow, obvious tree: every cut and every subset is tried, and nothing is pruned."""

import itertools

import numpy as np

from lacunar.tables import Column, Table, Target


def sample(seed, n_classes, rows=90, holes=0.25):
    """Numeric, ordered and unordered columns with holes, and a target that depends on them."""
    rng = np.random.default_rng(seed)
    values = np.column_stack(
        [rng.normal(size=rows), *(rng.integers(0, n, rows) for n in (12, 5, 4, 2))]
    ).astype(float)
    y = values[:, 0] + 0.2 * values[:, 1] + (values[:, 3] % 2) + rng.normal(size=rows)
    values[rng.random(values.shape) < holes] = np.nan
    columns = (
        Column("real"),
        Column("tied"),
        Column("rank", "ordered", tuple("vwxyz")),
        Column("kind", "unordered", tuple("abcd")),
        Column("flag", "unordered", ("no", "yes")),
    )
    if not n_classes:
        return Table(values, columns), Target(y, Column("y"))
    codes = y.argsort().argsort() * n_classes // rows
    return Table(values, columns), Target(codes, Column("y", "unordered", (*range(n_classes),)))


def impurity(y, w, entropy):
    """`y` is one column of numbers, or one of indicators a class."""
    mean = w @ y / w.sum()
    if entropy:
        return -w.sum() * sum(p * np.log(p) for p in mean if p > 0)
    return (w @ (y - mean) ** 2).sum()


def questions(x, kind, way):
    """Functions from values to 1 for left, 0 for right, and NaN for no answer."""
    seen = np.unique(x[~np.isnan(x)])
    if kind == "unordered":
        sizes = range(1, len(seen) + (way == "mia"))
        subsets = [left for n in sizes for left in itertools.combinations(seen, n)]
        asks = [lambda v, s=s: np.where(np.isin(v, seen), np.isin(v, s), np.nan) for s in subsets]
    else:
        cuts = (seen[1:] + seen[:-1]) / 2
        cuts = [*(np.floor(cuts) + 0.5 if kind == "ordered" else cuts), np.inf]
        asks = [lambda v, cut=cut: np.where(np.isnan(v), np.nan, v < cut) for cut in cuts]
    if way != "mia" or not np.isnan(x).any():
        return asks
    return [
        lambda v, a=a, side=side: np.nan_to_num(a(v), nan=side) for side in (0, 1) for a in asks
    ]


def predict(table, target, new, way, settings, weights=None):
    """`way` is "majority", "fractional" or "mia"."""
    y = target.values[:, None]
    y = 1.0 * (y == np.arange(len(target.classes))) if target.is_classes else y
    weights = np.ones(len(y)) if weights is None else weights
    entropy = settings.criterion == "entropy"

    def gain(left, part):
        if min(part[left == 1].sum(), part[left == 0].sum()) < settings.min_leaf - 1e-7:
            return 0
        masks = (~np.isnan(left), left == 1, left == 0)
        both, one, other = (impurity(y, weights * part * mask, entropy) for mask in masks)
        return both - one - other

    def subtree(part, depth):
        w, best, chosen = weights * part, 0, None
        if depth < settings.max_depth and part.sum() > settings.min_split - 1e-7:
            for j, column in enumerate(table.columns):
                for ask in questions(table.values[part > 0, j], column.kind, way):
                    if (found := gain(ask(table.values[:, j]), part)) > best + 1e-9:
                        best, chosen = found, (j, ask)
        if chosen is None:
            return np.tile(w @ y / w.sum(), (new.n_rows, 1))
        left, new_left = (chosen[1](rows.values[:, chosen[0]]) for rows in (table, new))
        share = w[left == 1].sum() / w[~np.isnan(left)].sum()
        share = share if way == "fractional" else float(share > 0.5 + 1e-12)
        left, new_left = np.nan_to_num(left, nan=share), np.nan_to_num(new_left, nan=share)[:, None]
        below = subtree(part * left, depth + 1), subtree(part * (1 - left), depth + 1)
        return new_left * below[0] + (1 - new_left) * below[1]

    predicted = subtree(np.ones(len(y)), 0)
    return predicted if target.is_classes else predicted[:, 0]
