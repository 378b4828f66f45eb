"""Time every feature beside its peer: `python -m tests.benchmarks [WORD ...]`.

Only cases whose module, feature, table and interface contain every word are run.
"""

import importlib
import sys
import tracemalloc
import warnings
from pathlib import Path

from tests.benchmarks.harness import timed
from threadpoolctl import threadpool_limits

HEADER = "Feature|Table|Interface|Lacunar, s|Peer|Peer, s|Ratio|Goal|Error|Peer's error|Peak MB"


def measure(case):
    with threadpool_limits(case.threads):
        case.ours()  # Compiles, imports and builds the inputs.
        ours, peer = timed(case.ours), timed(case.peer, budget=0.3)
        peak = "" if case.interface == "command" else f"{peak_bytes(case.ours) / 1e6:.1f}"
    errors = [f"{case.error(run.result):.4g}" if case.error else "" for run in (ours, peer)]
    ratio = peer.seconds / ours.seconds
    goal = f"{case.goal:g}" + (" missed" if ratio < case.goal else "")
    times = [f"{ours.seconds:.3g}", case.peer_name, f"{peer.seconds:.3g}", f"{ratio:.1f}"]
    return [case.feature, case.table, case.interface, *times, goal, *errors, peak]


def peak_bytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main(words):
    warnings.simplefilter("ignore")
    print("|", HEADER.replace("|", " | "), "|\n" + "|---" * len(HEADER.split("|")) + "|")
    for path in sorted(Path(__file__).parent.glob("time_*.py")):
        for case in importlib.import_module(f"tests.benchmarks.{path.stem}").cases():
            title = f"{path.stem} {case.feature} {case.table} {case.interface}"
            if all(word in title for word in words):
                try:
                    print("|", " | ".join(measure(case)), "|", flush=True)
                except Exception as error:
                    print(f"FAILED {title}: {error!r}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
