"""What ten times the rows cost, in time and in peak allocation."""

import warnings

from tests.benchmarks.__main__ import peak_bytes
from tests.benchmarks.harness import holed_waveform, timed
from threadpoolctl import threadpool_limits

import lacunar

ROWS = 20_000
IMPUTERS = ("chained", "general-location", "regression", "forest(trees=5)", "svd", "median")
JOBS = {
    **{name: lambda frame, name=name: lacunar.impute(frame, name)[0] for name in IMPUTERS},
    **{
        name: lambda frame, name=name: lacunar.grow_tree(frame, "class", name)
        for name in ("surrogate", "fractional", "mia")
    },
    **{
        name: lambda frame, name=name: lacunar.rank(frame, "class", name)
        for name in ("debiased-t", "t-test")
    },
    "profile": lacunar.profile,
    "ampute": lambda frame: lacunar.ampute(frame, "mar", target="class"),
}


def cost(job, frame):
    return timed(lambda: job(frame)).seconds, peak_bytes(lambda: job(frame))


def main():
    warnings.simplefilter("ignore")
    small, large = (holed_waveform(rows)[1] for rows in (ROWS, 10 * ROWS))
    print("| Feature | Time | Memory |\n|---|---|---|")
    with threadpool_limits(1):
        for name, job in JOBS.items():
            job(small)
            (seconds, peak), (more_seconds, higher) = cost(job, small), cost(job, large)
            print(f"| `{name}` | {more_seconds / seconds:.1f} | {higher / peak:.1f} |", flush=True)


if __name__ == "__main__":
    main()
