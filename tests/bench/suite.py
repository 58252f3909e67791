"""Times the memory-bound suite under torch.compile and as tuned native plans, back to back on one GPU.

Prints a Markdown table. Both sides run with a warm L2 and are timed by CUPTI kernel records.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def kernel_microseconds(step, repeats=20):
    """The time of a step's GPU work, by PyTorch's profiler: the median of five means."""
    import torch

    def mean():
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            for _ in range(repeats):
                step()
            torch.cuda.synchronize()
        events = [event for event in profile.key_averages() if not event.key.startswith("##")]
        return sum(event.device_time_total for event in events) / repeats

    return statistics.median(mean() for _ in range(5))


def time_inductor(name):
    import torch
    from workloads import SUITE

    torch.compiler.reset()
    torch.manual_seed(0)
    step = SUITE[name]().compiled_step()
    for _ in range(4):
        step()
    return kernel_microseconds(step)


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
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = f"{scratch}/inductor"
        os.environ["TRITON_CACHE_DIR"] = f"{scratch}/triton"
        os.environ["TORCHINDUCTOR_COORDINATE_DESCENT_TUNING"] = "1"
        import torch
        from workloads import SUITE

        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
        print("| Workload | torch.compile, µs | Native, µs | Ratio | Trials | Tuning, s | Elements checked |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        ratios = []
        for name in arguments.names or SUITE:
            peer = time_inductor(name)
            report, seconds = tune_native(name, arguments.fusebench, arguments.db or f"{scratch}/trials.db")
            ours = sum(row["time_us"] for row in report["executions"])
            checked = sum(row["checked_elements"] for row in report["executions"])
            ratios.append(ours / peer)
            cells = f"{peer:.1f} | {ours:.1f} | {ours / peer:.2f} | {report['new_trials']} | {seconds:.1f}"
            print(f"| `{name}` | {cells} | {checked:,} |", flush=True)
        print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
