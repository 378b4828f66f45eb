"""The profile's error rates and power: python -m tests.benchmarks.simulate_profile"""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import lacunar

TRIALS = 1000


def normal(rng, rows, width=6):
    shared = rng.normal(size=(rows, 1))
    return pd.DataFrame(shared + rng.normal(size=(rows, width))).add_prefix("x")


def awkward(rng, rows):
    """Independent columns on which a t-test or a chi-squared test is unreliable."""
    return pd.DataFrame(
        {
            "normal": rng.normal(size=rows),
            "lognormal": rng.lognormal(0, 2, rows),
            "cauchy": rng.standard_cauchy(rows),
            "mostly zero": rng.exponential(size=rows) * (rng.random(rows) < 0.05),
            "rare flag": rng.random(rows) < 0.01,
            "rare ends": rng.choice([-1, 0, 1], rows, p=[0.01, 0.98, 0.01]),
            "count": rng.poisson(0.3, rows),
            "rare levels": pd.Categorical(np.minimum(rng.zipf(1.6, rows), 40)),
        }
    )


def mcar(make, rows, rate):
    def trial(rng):
        frame = make(rng, rows).convert_dtypes()
        return frame.mask(rng.random(frame.shape) < rate), set()

    return trial


def mar(rows, risk):
    """The holes of two columns depend on `normal`, and the others' on nothing."""

    def trial(rng):
        frame = awkward(rng, rows).convert_dtypes()
        chances = np.full(frame.shape, 0.05)
        chances[:, 0] = 0
        chances[:, 1:3] = expit(risk(frame["normal"].to_numpy(float)))[:, None]
        true = {("lognormal", "normal"), ("cauchy", "normal")}
        return frame.mask(rng.random(frame.shape) < chances), true

    return trial


SCENARIOS = {
    "MCAR, normal, 500 rows, 10% holes": mcar(normal, 500, 0.1),
    "MCAR, awkward, 50 rows, 20% holes": mcar(awkward, 50, 0.2),
    "MCAR, awkward, 500 rows, 1% holes": mcar(awkward, 500, 0.01),
    "MCAR, awkward, 2,000 rows, 10% holes": mcar(awkward, 2000, 0.1),
    "MAR on a trend, awkward, 500 rows": mar(500, lambda x: 0.5 * x - 1.5),
    "MAR on both ends, awkward, 500 rows": mar(500, lambda x: np.abs(x) - 2.3),
}


def outcome(frame, true):
    found = lacunar.profile(frame)
    pairs = set(zip(found.predictors["column"], found.predictors["predictor"], strict=True))
    return {
        "false discovery rate": len(pairs - true) / max(len(pairs), 1),
        "true pairs found": len(pairs & true) / len(true) if true else np.nan,
        "Little rejects": found.little.p_value < 0.05,
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", lacunar.DataWarning)
    for name, trial in SCENARIOS.items():
        rng = np.random.default_rng(0)
        outcomes = pd.DataFrame([outcome(*trial(rng)) for _ in range(TRIALS)]).astype(float)
        figures = (f"{k} {v.mean():.3f} (se {v.sem():.3f})" for k, v in outcomes.items())
        print(f"{name}: {', '.join(figures)}", flush=True)
