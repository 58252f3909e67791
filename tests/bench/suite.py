"""Times the memory-bound suite under torch.compile and as tuned native plans, back to back on one GPU.

Prints a Markdown table. Both sides run with a warm L2 and are timed by CUPTI kernel records.
"""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path

import peer
from workloads import SUITE

ROOT = Path(__file__).resolve().parents[2]


def tune_native(name, program, database):
    command = [program, "tune", ROOT / "tests/fixtures/suite" / name, "--db", database]
    started = time.perf_counter()
    options = ["--device", "cuda:0", "--cache", "warm", "--max-autotune", "--json", "--quiet"]
    report = json.loads(subprocess.run([*command, *options], check=True, stdout=subprocess.PIPE).stdout)
    assert len(report["executions"]) == len(report["graphs"]), "a plan was not checked as a whole"
    return report, time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads (default: all eight)")
    parser.add_argument("--fusebench", default=ROOT / "build/bin/fusebench")
    parser.add_argument("--db", help="keep the trials in this database")
    arguments = parser.parse_args()
    scratch = peer.SCRATCH.name
    print(f"{peer.describe_gpu()}\n")
    print("| Workload | torch.compile, µs | Native, µs | Ratio | Trials | Tuning, s | Elements checked |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    ratios = []
    for name in arguments.names or SUITE:
        theirs = peer.time_inductor(SUITE[name](), f"{scratch}/{name}", coordinate_descent_tuning=True)
        report, seconds = tune_native(name, arguments.fusebench, arguments.db or f"{scratch}/trials.db")
        ours = sum(row["time_us"] for row in report["executions"])
        checked = sum(row["checked_elements"] for row in report["executions"])
        ratios.append(ours / theirs)
        cells = f"{theirs:.1f} | {ours:.1f} | {ours / theirs:.2f} | {report['new_trials']} | {seconds:.1f}"
        print(f"| `{name}` | {cells} | {checked:,} |", flush=True)
    print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
