"""Sets a backend beside Inductor by a step's wall time and peak, on one GPU. Prints Markdown.

WORKLOADS is a folder with cases.py and models.py. The workloads compile side by side, and are timed one at a
time. The two sides take turns, and the interval is that of the median ratio over those pairs.
"""

import argparse
import importlib
import math
import multiprocessing
import pkgutil
import statistics
import sys
import time
import traceback

import torch

PAIRS = 21
SECONDS_IN_A_TURN = 0.05


def make_step(function, arguments, trains, **settings):
    compiled = torch.compile(function, dynamic=False, **settings)
    leaves = [each for each in function.parameters() if each.requires_grad] if trains else []

    def step():
        torch.compiler.cudagraph_mark_step_begin()
        with torch.set_grad_enabled(trains):
            result = compiled(*arguments)
        if trains:
            torch.autograd.grad(result, leaves, torch.ones_like(result), allow_unused=True)

    for _ in range(3):
        step()
    return step


def in_one_graph(step):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        step()
    return graph.replay


def seconds_for(step, repeats):
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(repeats):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / repeats


def peak_of(step):
    torch.cuda.reset_peak_memory_stats()
    step()
    return torch.cuda.max_memory_allocated()


def compare(inductors, ours):
    repeats = math.ceil(SECONDS_IN_A_TURN / seconds_for(inductors, 3))
    pairs = []
    for turn in range(PAIRS):
        order = (inductors, ours) if turn % 2 == 0 else (ours, inductors)
        times = {step: seconds_for(step, repeats) for step in order}
        pairs.append((times[inductors], times[ours]))
    ratios = sorted(theirs / own for theirs, own in pairs)
    outside = math.floor((PAIRS - 1.96 * math.sqrt(PAIRS)) / 2) - 1  # By the binomial distribution.
    medians = " | ".join(f"{1e3 * statistics.median(side):.2f}" for side in zip(*pairs, strict=True))
    return (
        f"{medians} | {statistics.median(ratios):.3f} ({ratios[outside]:.3f} to {ratios[-1 - outside]:.3f})"
    )


def prepare(name, backend):
    """For each way to run the workload, Inductor's step and ours."""
    importlib.import_module("models")
    # A backward runs on the stream of its leaves' first use, and the default stream cannot be captured.
    torch.cuda.set_stream(torch.cuda.Stream())
    torch.manual_seed(0)
    function, arguments, options = importlib.import_module("cases").CASES[name]()
    sides = ["inductor", pkgutil.resolve_name(backend.format(name)) if ":" in backend else backend]
    trains = options.get("train", False)
    ways = {
        mode: [make_step(function, arguments, trains, backend=side, mode=mode) for side in sides]
        for mode in ("default", "reduce-overhead")
    }
    return ways | {"one CUDA graph": [in_one_graph(step) for step in ways["default"]]}


def measure(name, backend, compiled, gpu):
    try:
        ways = prepare(name, backend)
    except Exception:
        traceback.print_exc()
        sys.exit(f"{name} failed")
    finally:
        compiled.wait()
    with gpu:
        inductors_peak, our_peak = map(peak_of, ways["default"])
        for way, steps in ways.items():
            peak = f"{our_peak / inductors_peak:.3f}" if way == "default" else ""
            print(f"| `{name}` | {way} | {compare(*steps)} | {peak} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads")
    parser.add_argument(
        "backend", help="a registered name, or MODULE:backend with {} for the workload's name"
    )
    parser.add_argument("names", nargs="+")
    arguments = parser.parse_args()
    sys.path.append(arguments.workloads)
    context = multiprocessing.get_context("spawn")
    shared = (arguments.backend, context.Barrier(len(arguments.names)), context.Lock())
    processes = [context.Process(target=measure, args=(name, *shared)) for name in arguments.names]
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print("| Workload | Way | Inductor, ms | Ours, ms | Speed-up (95%) | Peak over Inductor's |")
    print("|---|---|--:|--:|--:|--:|", flush=True)
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    sys.exit(any(process.exitcode for process in processes))


if __name__ == "__main__":
    main()
