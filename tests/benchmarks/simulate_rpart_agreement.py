"""How often `surrogate` predicts what rpart does, and why it does not.

`python -m tests.benchmarks.simulate_rpart_agreement [REPEATS]` needs R with rpart, MASS and
mlbench. Each real table gets 20% more holes; two thirds of it train, and the rest are new rows.
"""

import sys
import warnings
from collections import Counter

import numpy as np
from tests.benchmarks.harness import r_dataset, with_holes
from tests.benchmarks.rpart_peer import Rule, fit_rpart

from lacunar.tables.targets import split_target
from lacunar.trees import TreeSettings, fit_tree
from lacunar_plugins.splits.surrogate import stored_arrays

# Package, table, target, columns left out, ordered columns.
TABLES = [
    ("datasets", "iris", "Species", [], []),
    ("datasets", "airquality", "Ozone", [], []),
    ("rpart", "stagec", "ploidy", [], []),
    ("rpart", "cu.summary", "Price", [], []),
    ("rpart", "solder", "skips", [], ["Opening"]),
    ("MASS", "Boston", "medv", [], []),
    ("MASS", "Cars93", "Price", ["Model", "Make", "Min.Price", "Max.Price"], []),
    ("MASS", "survey", "Sex", [], []),
    ("MASS", "birthwt", "bwt", ["low"], []),
    ("mlbench", "BreastCancer", "Class", ["Id"], ["Cl.thickness", "Cell.size", "Cell.shape"]),
    ("mlbench", "HouseVotes84", "Class", [], []),
    ("mlbench", "Soybean", "Class", [], ["plant.stand", "precip", "temp", "germ", "leaf.size"]),
    ("mlbench", "Vehicle", "Class", [], []),
    ("mlbench", "Glass", "Type", [], []),
    ("mlbench", "Ozone", "V4", [], []),
    ("mlbench", "Servo", "Class", [], []),
    ("mlbench", "Ionosphere", "Class", [], []),
    # These were added after the grower was finished.
    ("datasets", "CO2", "uptake", [], ["Plant"]),
    ("datasets", "esoph", "ncases", [], ["agegp", "alcgp", "tobgp"]),
    ("datasets", "ChickWeight", "weight", [], []),
    ("datasets", "quakes", "mag", [], []),
    ("MASS", "crabs", "sp", [], []),
    ("MASS", "quine", "Days", [], []),
    ("MASS", "Aids2", "status", [], []),
    ("mlbench", "Zoo", "type", [], []),
    ("mlbench", "Vowel", "Class", [], []),
    ("mlbench", "Sonar", "Class", [], []),
]


def real_table(package, name, dropped, ordered):
    frame = r_dataset(package, name).drop(columns=dropped)
    return frame.assign(**{column: frame[column].cat.as_ordered() for column in ordered})


def holed_halves(frame, target, seed):
    table, truth = split_target(with_holes(frame, 0.2, seed, spare=[target]), target)
    trains = np.random.default_rng([seed, 1]).permutation(len(frame)) % 3 > 0
    return table.take(trains), truth.take(trains), table.take(~trains)


def agreement(tree, new, answer):
    ours, theirs = tree.decide(tree.predict(new)), tree.decide(answer.predicted)
    return np.isclose(ours, theirs, rtol=1e-9).mean()


def rule_of(tree, column, quality, threshold, low_side, items):
    if not np.isnan(threshold):
        return Rule(column, quality, threshold, low_side)
    sides = np.zeros(len(tree.columns[column].levels), int)
    sides[items // 2] = 2 * (items % 2) - 1
    return Rule(column, quality, sides=sides)


def our_rules(tree, split):
    nodes, stored = tree.nodes, tree.nodes.stored
    column, gain, cut = nodes.column[split], nodes.gain[split], nodes.threshold[split]
    rules, items = [rule_of(tree, column, gain, cut, -1, nodes.subsets[split])], stored["subsets"]
    for rank, column in enumerate(stored["columns"][split]):
        if column >= 0:
            cut, low_side, agreed, _ = stored["rules"][split, rank]
            own = items[split][items[split] >> stored_arrays.RANK_SHIFT == rank]
            rules.append(
                rule_of(tree, column, agreed, cut, low_side, own % (1 << stored_arrays.RANK_SHIFT))
            )
    return rules


def sides_by(rules, values):
    """Each row's side by the first rule that has one."""
    sides = np.zeros(len(values))
    for rule in rules:
        sides = np.where(sides, sides, rule.apply(values))
    return sides


def differences(tree, answer, train, new):
    """Walk both trees together, and name the first difference on each branch."""
    waiting = [(0, 1, train, new)]
    while waiting:
        node, number, train, new = waiting.pop()
        split, theirs = tree.nodes.split[node], answer.nodes[number]
        if split < 0 or theirs.primary is None:
            if split >= 0 or theirs.primary:
                yield "pruned differently", node, number
            continue
        ours, rules = our_rules(tree, split), [theirs.primary, *theirs.surrogates]
        flip = np.sign(ours[0].apply(train) @ rules[0].apply(train)) or 1
        rows = np.vstack([train, new])
        if not np.array_equal(ours[0].apply(rows), flip * rules[0].apply(rows)):
            gain = rules[0].quality * (1 if tree.target.categorical else theirs.risk)
            tied = np.isclose(gain, ours[0].quality, rtol=1e-9)
            yield "tied splits" if tied else "another split", node, number
            continue
        sides = sides_by(ours, rows)
        if not np.array_equal(sides, flip * sides_by(rules, rows)):
            qualities = [[rule.quality for rule in each[1:]] for each in (ours, rules)]
            tied = len(ours) == len(rules) and np.allclose(*qualities, rtol=1e-9)
            yield "tied surrogates" if tied else "another surrogate", node, number
            continue
        sides = np.where(sides, sides, np.sign(sides[: len(train)].sum()))
        for child, side in zip(tree.nodes.children(split), (-1, 1), strict=True):
            going = np.split(sides == side, [len(train)])
            waiting.append((child, 2 * number + (side == flip), train[going[0]], new[going[1]]))


def usable(table, target):
    return table.values[target.known & ~table.holes.all(axis=1)]


def compare(table, truth, new, cp):
    settings = TreeSettings(cp=cp, folds=0)
    tree = fit_tree(table, truth, "surrogate", settings, np.random.default_rng(0))
    answer = fit_rpart(table, truth, new, f"xval = 0, cp = {cp}")
    found = differences(tree, answer, usable(table, truth), new.values)
    return agreement(tree, new, answer), [why for why, *_ in found]


def main(repeats=10):
    warnings.simplefilter("ignore")
    means, causes = [], Counter()
    print("| Table | Task | Equal predictions | Lowest | Causes |\n|---|---|---|---|---|")
    for package, name, target, dropped, ordered in TABLES:
        frame, shares, found = real_table(package, name, dropped, ordered), [], Counter()
        for seed in range(repeats):
            table, truth, new = holed_halves(frame, target, seed)
            share, whys = compare(table, truth, new, cp=0.01)
            if "pruned differently" in whys:  # The cause may lie in a branch that was pruned.
                whys = [f"unpruned: {why}" for why in compare(table, truth, new, cp=-1)[1]] or whys
            shares.append(share)
            found.update(whys or ["unexplained"] * int(share < 1))
        means.append(np.mean(shares))
        causes += found
        task = f"{len(truth.classes)} classes" if truth.is_classes else "regression"
        print(f"| {name} | {task} | {means[-1]:.2%} | {min(shares):.2%} | {dict(found)} |")
    print(f"Mean {np.mean(means):.3%}; causes: {dict(causes)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
