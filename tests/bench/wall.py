"""Sets the backend beside Inductor by a step's wall time, peak and error, on one GPU. Prints Markdown.

WORKLOADS is a folder with cases.py and models.py. The workloads compile side by side, and are tuned and timed
one at a time. The two sides take turns, and the interval is that of the median ratio over those pairs.
"""

import argparse
import collections
import contextlib
import functools
import importlib
import math
import multiprocessing
import os
import statistics
import sys
import time
import traceback
from unittest import mock

import torch
from accuracy import error_ratios
from workloads import SUITE, Workload

MODELS = ["gpt2_train", "llama_train", "vit_train", "resnet_train", "bert_serve", "llama_decode"]
SIDES = ("inductor", "fusebench")
FEWEST_PAIRS = 15
SECONDS_IN_A_TURN = 0.008
WANTED_HALF_WIDTH = 0.007
MOST_SECONDS = 5


def load(name):
    importlib.import_module("models")
    torch.manual_seed(0)
    function, arguments, options = importlib.import_module("cases").CASES[name]()
    return Workload(function, arguments, options.get("train", False), options.get("config", {}))


def warm_step(workload, compiled):
    def step():
        torch.compiler.cudagraph_mark_step_begin()
        workload.step(compiled)

    for _ in range(3):
        step()
    return step


def compile_with(backend, workload, mode="default"):
    options = workload.inductor_config | torch._inductor.list_mode_options(mode)
    return torch.compile(workload.function, backend=backend, dynamic=False, options=options or None)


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


def by_turns(inductors, ours, repeats, count):
    pairs = []
    for turn in range(count):
        order = (inductors, ours) if turn % 2 == 0 else (ours, inductors)
        times = {step: seconds_for(step, repeats) for step in order}
        pairs.append((times[inductors], times[ours]))
    return pairs


def compare(inductors, ours):
    """A first sample only sizes the second, which is larger where the host's noise is."""
    repeats = max(math.ceil(SECONDS_IN_A_TURN / seconds_for(inductors, 3)), 2)
    first = by_turns(inductors, ours, repeats, 7)
    spread = statistics.stdev(theirs / own for theirs, own in first)
    affordable = MOST_SECONDS / (repeats * statistics.mean(map(sum, first)))
    count = max(round(min((2.5 * spread / WANTED_HALF_WIDTH) ** 2, affordable)), FEWEST_PAIRS)
    pairs = by_turns(inductors, ours, repeats, count)
    ratios = sorted(theirs / own for theirs, own in pairs)
    outside = math.floor((count - 1.96 * math.sqrt(count)) / 2) - 1  # By the binomial distribution.
    medians = " | ".join(f"{1e3 * statistics.median(side):.3f}" for side in zip(*pairs, strict=True))
    return (
        f"{medians} | {statistics.median(ratios):.3f} ({ratios[outside]:.3f} to {ratios[-1 - outside]:.3f})"
    )


@contextlib.contextmanager
def tuning_alone(gpu):
    """Holds the lock from the backend's first search on, so that tracing still goes on side by side."""
    from fusebench.backend.search import Search

    choose, tune = Search.choose, Search.tune
    seconds = collections.Counter()

    def tune_timed(search, regions, origin, *arguments, **keywords):
        start = time.perf_counter()
        tune(search, regions, origin, *arguments, **keywords)
        seconds[origin] += time.perf_counter() - start

    with contextlib.ExitStack() as held:
        take = functools.cache(lambda: held.enter_context(gpu))
        held.enter_context(mock.patch.object(Search, "choose", lambda *given: (take(), choose(*given))[1]))
        held.enter_context(mock.patch.object(Search, "tune", tune_timed))
        yield seconds
        torch.cuda.empty_cache()


def prepare(name, gpu):
    """The workload, its two compiled forms, their steps by mode, and the time of tuning."""
    from fusebench.backend import process

    # A backward runs on the stream of its leaves' first use, and the default stream cannot be captured.
    torch.cuda.set_stream(torch.cuda.Stream())
    workload = load(name)
    inductors, ours = (compile_with(side, workload) for side in SIDES)
    plain = [warm_step(workload, inductors)]
    with tuning_alone(gpu) as seconds:
        plain.append(warm_step(workload, ours))
    graphed = [warm_step(workload, compile_with(side, workload, "reduce-overhead")) for side in SIDES]
    torch.cuda.empty_cache()
    return workload, inductors, ours, plain, graphed, f"{process.spent_seconds:.0f} ({seconds['native']:.0f})"


def measure(name, prepared, gpu):
    try:
        workload, inductors, ours, plain, graphed, tuning = prepare(name, gpu)
    finally:
        prepared.wait()
    with gpu:
        for step in plain:
            step()
        inductors_peak, our_peak = map(peak_of, plain)
        print(f"| `{name}` | default | {compare(*plain)} | {our_peak / inductors_peak:.3f} | {tuning} |")
        print(f"| | reduce-overhead | {compare(*graphed)} |")
        print(f"| | one CUDA graph | {compare(*map(in_one_graph, plain))} |", flush=True)
        torch.cuda.empty_cache()
        print(
            "| | error | | | {:.2f}; the worst result {:.2f}, of {} elements |".format(
                *error_ratios(workload, inductors, ours)
            ),
            flush=True,
        )
        torch.cuda.empty_cache()


def take_part(name, *shared):
    """It ends without waiting for Inductor's compile workers, which only a hook at exit would end."""
    try:
        measure(name, *shared)
    except Exception:
        print(f"{name} failed: {traceback.format_exc()}", file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads")
    parser.add_argument("names", nargs="*", help="by default, the six models and the memory-bound suite")
    arguments = parser.parse_args()
    names = arguments.names or [*MODELS, *SUITE]
    sys.path.append(arguments.workloads)
    os.environ.setdefault("FUSEBENCH_BUDGET", "10m")
    context = multiprocessing.get_context("spawn")
    shared = (context.Barrier(len(names)), context.Lock())
    processes = [context.Process(target=take_part, args=(name, *shared)) for name in names]
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print("| Workload | Way | Inductor, ms | Ours, ms | Speed-up (95%) | Peak ratio | Tuning (native), s |")
    print("|---|---|--:|--:|--:|--:|--:|", flush=True)
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    sys.exit(any(process.exitcode for process in processes))


if __name__ == "__main__":
    main()
