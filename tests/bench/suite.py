"""Times emitted ops beside torch.compile with coordinate descent, by PyTorch's profiler, on one GPU.

Prints Markdown tables: the memory-bound suite, a dozen other graphs, two models, and two graphs whose plans
trade memory for time. Each is tuned from an empty database.
It exits with 1 if one fails, or is less accurate than it may be.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from accuracy import is_accurate
from dozen import DOZEN
from workloads import HIGHER_PEAKS, MODELS, SUITE

HERE = Path(__file__).resolve().parent
HEADING = "| Workload | torch.compile, µs | Emitted, µs | Speed-up | Floor, µs | Tuning, s | Error | NaN |"


def line_starting(process, start):
    return next((line for line in process.stdout if line.startswith(start)), None)


def measure(names, folder, program):
    """Yields each name with its result, or with None."""
    settings = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    settings["env"] = os.environ | {"TORCHINDUCTOR_COMPILE_THREADS": "1", "KINETO_LOG_LEVEL": "6"}
    processes = [
        subprocess.Popen([sys.executable, HERE / "contest.py", name, folder, program], **settings)
        for name in names
    ]
    are_ready = [line_starting(process, "ready") for process in processes]
    for name, process, is_ready in zip(names, processes, are_ready, strict=True):
        if is_ready:
            print("go", file=process.stdin, flush=True)
        line = line_starting(process, "{")
        process.kill()
        process.wait()
        Path(folder, f"{name}.json").write_text(line or "null")
        yield name, line and json.loads(line)


def speed_up(result):
    return sum(result["inductor"].values()) / sum(result["emitted"].values())


def cells(result):
    times = [sum(result[side].values()) for side in ("inductor", "emitted")]
    floor = sum(graph["floor_us"] or 0 for graph in result["graphs"])
    errors = result["errors"]
    worst = max(errors, key=lambda error: (not is_accurate(error), error["units"] > 1, error["ratio"]))
    error = (
        f"{worst['ratio']:.2f}" if worst["ratio"] <= 2 or worst["units"] > 1 else f"{worst['units']:.1f} ulp"
    )
    figures = [f"{times[0]:.1f}", f"{times[1]:.1f}", f"{speed_up(result):.2f}", f"{floor:.0f}"]
    return " | ".join([*figures, f"{result['tuning_seconds']:.1f}", error, str(result["specials"])])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads (default: all)")
    parser.add_argument("--fusebench", default=HERE.parents[1] / "build/bin/fusebench")
    parser.add_argument(
        "--folder", help="keep the dumps, databases, packages and kernels' times in this new folder"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(arguments.folder or f"{scratch}/results").resolve()
        folder.mkdir(parents=True)
        results = {}
        for name, result in measure(
            arguments.names or [*SUITE, *DOZEN, *MODELS, *HIGHER_PEAKS], folder, arguments.fusebench
        ):
            results[name] = result
            print(f"{name}: {cells(result) if result else 'failed'}", file=sys.stderr, flush=True)
    done = {name: result for name, result in results.items() if result}
    for result in list(done.values())[:1]:
        print(f"{result['gpu']}; copy rate {result['graphs'][0]['copy_rate_gb_s'] / 1000:.2f} TB/s")
    for group in (SUITE, DOZEN, MODELS, HIGHER_PEAKS):
        if names := [name for name in group if name in done]:
            print(f"\n{HEADING}")
            print("|---|--:|--:|--:|--:|--:|--:|--:|")
            print("\n".join(f"| `{name}` | {cells(done[name])} |" for name in names))
            print(
                f"\nGeometric mean: {statistics.geometric_mean(speed_up(done[name]) for name in names):.3f}"
            )
    is_right = all(
        result and not result["specials"] and all(map(is_accurate, result["errors"]))
        for result in results.values()
    )
    sys.exit(0 if is_right else 1)


if __name__ == "__main__":
    main()
