"""How often pooled 95% intervals cover the true coefficients, with each imputer's defaults.

    python -m tests.benchmarks.simulate_coverage [--tables N] [--designs NAME ...] [IMPUTER ...]

Every imputer gets the same tables. `complete` analyses them before the holes are made.
"""

import argparse
import dataclasses
import itertools
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import lacunar
from lacunar.pooling import rubin
from lacunar.seeding import draw_seed, generator


@dataclasses.dataclass(frozen=True)
class Design:
    rows: int
    rate: float
    """The share of holes in each holed predictor."""
    holed: tuple[str, ...]
    slopes: dict[str, float]


NUMBERS = {"x1": 0.5, "x2": 0.5, "x3": 0.5}
MIXED = {"x1": 0.5, "x2": 0.5, "flag": 0.5, "group=b": 0.5, "group=c": -0.5}
DESIGNS = {
    "numbers": Design(500, 0.3, ("x1", "x2", "x3"), NUMBERS),
    "mixed": Design(500, 0.3, ("x1", "flag", "group"), MIXED),
    "small": Design(200, 0.5, ("x1",), {"x1": 1.0, "x2": 0.5}),
}


def terms(frame, design):
    """The design matrix: an intercept, then a column for each slope."""
    columns = [np.ones(len(frame))]
    for name, _, level in (term.partition("=") for term in design.slopes):
        columns.append(frame[name] == level if level else frame[name])
    return np.column_stack(columns).astype(float)


def simulate(design, family, rng):
    """Predictors cut from normals with correlation 0.4, and an outcome with no intercept."""
    z = np.sqrt(0.6) * rng.normal(size=(5, design.rows))
    z += np.sqrt(0.4) * rng.normal(size=design.rows)
    group = pd.Categorical.from_codes(np.digitize(z[4], [-0.5, 0.5]), ["a", "b", "c"])
    made = {"x1": z[0], "x2": z[1], "x3": z[2], "flag": 1.0 * (z[3] > 0), "group": group}
    used = {term.partition("=")[0] for term in design.slopes}
    frame = pd.DataFrame({name: values for name, values in made.items() if name in used})
    mean = terms(frame, design) @ truth(design)
    noisy = mean + rng.normal(size=design.rows)
    return frame.assign(y=noisy if family == "linear" else rng.binomial(1, expit(mean)))


def truth(design):
    return np.array([0.0, *design.slopes.values()])


def with_holes(frame, design, mechanism, rng):
    """Under MAR, the log-odds of a hole rise by one for each SD of the outcome."""
    y = frame["y"].to_numpy()
    drive = (y - y.mean()) / y.std() * (mechanism == "MAR")
    offsets = np.linspace(-3, 3, 61)
    offset = np.interp(design.rate, expit(offsets[:, None] + drive).mean(axis=1), offsets)
    hidden = {name: rng.random(len(frame)) < expit(offset + drive) for name in design.holed}
    return frame.assign(**{name: frame[name].mask(holes) for name, holes in hidden.items()})


def analyse(frame, design, family):
    """Least squares or logistic maximum likelihood: estimates, covariance and df."""
    x, y = terms(frame, design), frame["y"].to_numpy(float)
    df = len(x) - x.shape[1]
    if family == "linear":
        inverse = np.linalg.inv(x.T @ x)
        beta = inverse @ (x.T @ y)
        return beta, inverse * ((y - x @ beta) ** 2).sum() / df, df
    beta = np.zeros(x.shape[1])
    for _ in range(7):
        chance = expit(x @ beta)
        inverse = np.linalg.inv((x.T * chance * (1 - chance)) @ x)
        beta = beta + inverse @ (x.T @ (y - chance))
    return beta, inverse, df


def trial(imputer, design, family, mechanism, rng):
    """Each coefficient's error, and whether its interval covers the truth."""
    frame = simulate(design, family, rng)
    holed, seed = with_holes(frame, design, mechanism, rng), draw_seed(rng)
    tables = [frame] * 2 if imputer == "complete" else lacunar.impute(holed, imputer, seed=seed)
    fits = [analyse(table, design, family) for table in tables]
    pooled = rubin([fit[0] for fit in fits], [fit[1].diagonal() for fit in fits], fits[0][2])
    low, high = pooled.interval()
    return pooled.estimate - truth(design), (low <= truth(design)) & (truth(design) <= high)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("imputers", nargs="*", default=["chained", "general-location"])
    parser.add_argument("--tables", type=int, default=1000)
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    warnings.simplefilter("ignore", lacunar.DataWarning)
    print(f"Monte Carlo error of a coverage: {100 * np.sqrt(0.95 * 0.05 / given.tables):.2f}\n")
    print("| Imputer | Design | Analysis | Holes | Coverage by term, % | Largest bias |")
    print("|---" * 6 + "|")
    for imputer, name, family, mechanism in itertools.product(
        given.imputers, given.designs, ["linear", "logistic"], ["MCAR", "MAR"]
    ):
        streams = generator(given.seed, name, family, mechanism).spawn(given.tables)
        trials = [trial(imputer, DESIGNS[name], family, mechanism, rng) for rng in streams]
        bias, coverage = np.mean(trials, axis=0)
        shares = ", ".join(f"{100 * share:.1f}" for share in coverage)
        cells = [imputer, name, family, mechanism, shares, f"{bias[np.abs(bias).argmax()]:+.3f}"]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
