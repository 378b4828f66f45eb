"""Error rates and power of `debiased-t`, beside Welch's test on observed rows.

python -m tests.benchmarks.simulate_ranking [--trials N] [--ranker NAME] [WORD ...]

Each trial draws a fresh table and tests its first column. Words pick cases by name.
"""

import argparse
import dataclasses
import zlib

import numpy as np
from scipy import stats

from lacunar.registry import choose
from lacunar.tables import Column, Table, Target


@dataclasses.dataclass(frozen=True)
class Model:
    """S = gap * T + source, and each related column is link * T + source + noise."""

    rows: int = 100
    missing: float = 0.8
    shares: tuple = (0.5, 0.5)  # Of the classes. Empty for a numeric target.
    gap: float = 0.0
    link: float = 1.0
    noise: float = 0.5
    related: int = 1
    unrelated: int = 0
    helper_holes: float = 0.0
    spread: float = 1.0  # The SD of the source in the first class, or at T = 1 if T is numeric.
    form: str = "normal"
    holes: str = "mcar"

    def draw(self, rng):
        t, target = self._target(rng)
        scale = np.where(t == -1, self.spread, 1) if self.shares else self.spread ** (abs(t) / 2)
        source = rng.normal(size=self.rows) * scale
        if self.form == "skewed":
            source = np.exp(source)
        noise = rng.normal(0, self.noise, (self.related, self.rows))
        unrelated = rng.normal(size=(self.unrelated, self.rows))
        values = np.vstack([self.gap * t + source, self.link * t + source + noise, unrelated])
        if self.form == "masked":
            values[:2] = t + source + noise[0], source
        if self.form == "lognormal":
            values = np.exp(values)
        levels = {"binary": [0.8], "levels": [-0.5, 0.3, 1]}.get(self.form, [])
        if levels:
            values[0] = np.digitize(values[0], levels)
        values[self._holes(values, t, rng)] = np.nan
        columns = [Column(f"x{j}") for j in range(len(values))]
        if levels:
            columns[0] = Column("x0", "unordered", tuple(range(len(levels) + 1)))
        return Table(values.T, tuple(columns)), target

    def _target(self, rng):
        if not self.shares:
            t = rng.normal(size=self.rows)
            return t, Target(t, Column("T"))
        k = len(self.shares)
        codes = np.r_[np.arange(k), rng.choice(k, self.rows - k, p=self.shares)]
        return np.linspace(-1, 1, k)[codes], Target(codes, Column("T", "unordered", (*range(k),)))

    def _holes(self, values, t, rng):
        if self.holes == "censored":
            return values < np.quantile(values, self.missing, axis=1, keepdims=True)
        holes = rng.random(values.shape) < self.helper_holes
        if self.holes == "mcar":
            holes[0] = rng.random(self.rows) < self.missing
        else:
            urge = (t / 2 if self.holes == "target" else values[1]) + rng.logistic(size=self.rows)
            holes[0] = urge > np.quantile(urge, 1 - self.missing)
        return holes


ONE_TO_FOUR, THIRDS = (0.2, 0.8), (1 / 3, 1 / 3, 1 / 3)
NULLS = {
    "Figure 3": Model(),
    **{
        f"{rows:,} rows, {missing:.0%} missing": Model(rows, missing)
        for rows in (50, 200, 1000)
        for missing in (0.2, 0.6, 0.9)
    },
    "classes 1:4": Model(shares=ONE_TO_FOUR),
    "classes 1:4, 50 rows": Model(50, shares=ONE_TO_FOUR),
    "classes 1:4, 300 rows": Model(300, shares=ONE_TO_FOUR),
    "SDs 3:1": Model(spread=3),
    "classes 1:4, SDs 3:1": Model(shares=ONE_TO_FOUR, spread=3),
    "classes 1:4, SDs 3:1, 200 rows": Model(200, shares=ONE_TO_FOUR, spread=3),
    "classes 1:4, SDs 3:1, 50 rows, 50% missing": Model(50, 0.5, ONE_TO_FOUR, spread=3),
    "classes 1:4, SDs 1:3": Model(shares=ONE_TO_FOUR, spread=1 / 3),
    "no helper, classes 1:4": Model(shares=ONE_TO_FOUR, related=0),
    "no helper, classes 1:4, SDs 3:1": Model(shares=ONE_TO_FOUR, spread=3, related=0),
    "no helper, skewed, classes 1:4": Model(200, shares=ONE_TO_FOUR, related=0, form="skewed"),
    "300 unrelated candidates": Model(related=0, unrelated=300),
    "Figure 3 among 300 candidates": Model(unrelated=300),
    "300 weak candidates": Model(related=300, noise=2),
    "300 fair candidates": Model(related=300, noise=1),
    "300 fair candidates, 50% missing": Model(60, 0.5, related=300, noise=1),
    "300 fair candidates, classes 1:4, SDs 3:1": Model(
        shares=ONE_TO_FOUR, spread=3, related=300, noise=2
    ),
    "helper 30% missing": Model(helper_holes=0.3),
    "helper 70% missing, 300 rows": Model(300, helper_holes=0.7),
    "100 candidates, all 50% missing": Model(missing=0.5, related=100, helper_holes=0.5),
    "holes depend on the class": Model(200, 0.6, holes="target"),
    "holes depend on the helper": Model(200, 0.6, holes="helper"),
    "all columns censored": Model(300, 0.4, related=5, holes="censored"),
    "three classes": Model(150, shares=THIRDS, unrelated=20),
    "four classes 1:2:3:4, SDs 3:1": Model(200, shares=(0.1, 0.2, 0.3, 0.4), spread=3),
    "numeric target": Model(shares=(), unrelated=20),
    "numeric target, 100 candidates with holes": Model(
        200, 0.7, (), related=100, noise=1, helper_holes=0.3
    ),
    "numeric target, unequal variances": Model(300, 0.6, (), spread=3),
    "two levels, classes 1:4": Model(200, shares=ONE_TO_FOUR, form="binary"),
    "four levels": Model(200, form="levels"),
    "skewed": Model(form="skewed"),
    "skewed, classes 1:4": Model(200, shares=ONE_TO_FOUR, form="skewed"),
    "lognormal helper too": Model(form="lognormal"),
    "lognormal helper too, 400 rows, classes 4:1": Model(400, 0.8, (0.8, 0.2), form="lognormal"),
    "300 lognormal candidates": Model(related=0, unrelated=300, form="lognormal"),
}
ALONE = {"related": 0, "unrelated": 20}
EFFECTS = {
    "chain": Model(gap=0.5, link=0.5),
    "chain among 20 unrelated": Model(gap=0.5, link=0.5, unrelated=20),
    "chain, helper 30% missing": Model(gap=0.5, link=0.5, helper_holes=0.3),
    "Figure 2": Model(form="masked"),
    "Figure 2 among 20 unrelated": Model(form="masked", unrelated=20),
    "nothing helps": Model(gap=0.7, **ALONE),
    "nothing helps, 300 candidates": Model(gap=0.7, related=0, unrelated=300),
    "nothing helps, 50 rows": Model(50, gap=1.2, **ALONE),
    "nothing helps, 1,000 rows": Model(1000, gap=0.2, **ALONE),
    "nothing helps, classes 1:4": Model(shares=ONE_TO_FOUR, gap=1, **ALONE),
    "nothing helps, classes 1:4, 300 rows": Model(300, shares=ONE_TO_FOUR, gap=0.5, **ALONE),
    "nothing helps, three classes": Model(150, shares=THIRDS, gap=0.8, **ALONE),
    "nothing helps, numeric target": Model(shares=(), gap=0.7, **ALONE),
}


def on_observed_rows(table, target):
    """The textbook test from SciPy, or 1 where it has too few values."""
    seen = ~table.holes[:, 0]
    s, t = table.values[seen, 0], target.values[seen]
    if not target.is_classes:
        return stats.linregress(t, s).pvalue
    groups = [group for code in np.unique(t) if len(group := s[t == code]) > 1]
    if len(groups) < 2 or not any(np.ptp(group) for group in groups):
        return 1.0
    if len(groups) > 2:
        return stats.f_oneway(*groups, equal_var=False).pvalue
    moments = [x for group in groups for x in (group.mean(), group.std(ddof=1), len(group))]
    return stats.ttest_ind_from_stats(*moments, equal_var=False).pvalue


def simulate(model, trials, seed, ranker="debiased-t"):
    """Each trial's p-value from the ranker and from observed rows, and whether it had help."""
    rng, results = np.random.default_rng(seed), np.tile([1.0, 1.0, 0.0], (trials, 1))
    ranker = choose(ranker).strategy
    for result in results:
        table, target = model.draw(rng)
        if len(table.observed(0)) < 4 or not np.ptp(table.observed(0)):
            continue
        scores = ranker.score(table, target, rng)
        ours = 1.0 if scores.untested[0] else scores.p_value[0]
        result[:] = (
            ours,
            on_observed_rows(table, target),
            bool(scores.helpers and scores.helpers[0]),
        )
    return results.T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    parser.add_argument("--ranker", default="debiased-t")
    parser.add_argument("words", nargs="*", default=[""])
    arguments = parser.parse_args()
    for title, cases in (("True null", NULLS), ("Real effect", EFFECTS)):
        print(f"\n| {title} | At 0.01 | At 0.05 | Observed rows, 0.01 | 0.05 | Helped |")
        print("|---" * 6 + "|")
        for name, model in cases.items():
            if any(word in name for word in arguments.words):
                seed = zlib.crc32(name.encode())
                *tests, helped = simulate(model, arguments.trials, seed, arguments.ranker)
                rates = [f"{np.mean(p < level):.1%}" for p in tests for level in (0.01, 0.05)]
                print(f"| {name} | {' | '.join(rates)} | {helped.mean():.0%} |", flush=True)


if __name__ == "__main__":
    main()
