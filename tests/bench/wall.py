"""Sets the backend beside Inductor by a step's wall time, peak and error, on one GPU. Prints Markdown.

WORKLOADS is a folder with cases.py and models.py. The workloads compile side by side, and are tuned and timed
one at a time. The two sides take turns, and the interval is that of the median ratio over those pairs.
A name such as llama_train:repeated_heads turns that rewrite off, for what it alone gives.
llama_train@max-autotune-no-cudagraphs gives Inductor that mode. Both kinds are timed as with --quick.
families.py has more names.
"""

import argparse
import collections
import contextlib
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
from torch._inductor.runtime.benchmarking import benchmarker
from workloads import SUITE, Workload

MODELS = ["gpt2_train", "llama_train", "vit_train", "resnet_train", "bert_serve", "llama_decode"]
SIDES = ("inductor", "fusebench")
FEWEST_PAIRS = 15
SECONDS_IN_A_TURN = 0.008
WANTED_HALF_WIDTH = 0.007
MOST_SECONDS = 5


def load(name):
    importlib.import_module("families")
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
    """Each search and each round of contests has the GPU to itself. Compiling goes on side by side."""
    from fusebench.backend.contest import Referee
    from fusebench.backend.server import Server

    tune, time_sides = Server.tune, Referee.time_sides
    seconds = collections.Counter()

    @contextlib.contextmanager
    def turn(kind):
        torch.cuda.empty_cache()
        with gpu:
            start = time.perf_counter()
            yield
            seconds[kind] += time.perf_counter() - start

    def tune_alone(*given, **fields):
        with turn(fields["origin"]):
            tune(*given, **fields)

    def time_alone(*given):
        with turn("contests"):
            time_sides(*given)

    with mock.patch.object(Server, "tune", tune_alone), mock.patch.object(Referee, "time_sides", time_alone):
        yield seconds


def autotuning_alone(gpu):
    """As tuning_alone, for each measurement that Inductor makes."""
    benchmark = benchmarker.benchmark_gpu

    def benchmark_alone(*given, **keywords):
        with gpu:
            return benchmark(*given, **keywords)

    return mock.patch.object(benchmarker, "benchmark_gpu", benchmark_alone)


def prepare(name, is_quick, gpu):
    """The workload, its two compiled forms, their steps by mode, and the time of tuning."""
    # A backward runs on the stream of its leaves' first use, and the default stream cannot be captured.
    torch.cuda.set_stream(torch.cuda.Stream())
    name, _, mode = name.partition("@")
    case, _, levers = name.partition(":")
    if levers:
        os.environ["FUSEBENCH_REWRITES_OFF"] = levers
    workload = load(case)
    inductors = compile_with("inductor", workload, mode or "default")
    ours = compile_with("fusebench", workload)
    with autotuning_alone(gpu):
        plain = [warm_step(workload, inductors)]
    with tuning_alone(gpu) as seconds:
        plain.append(warm_step(workload, ours))
    graphed = [
        warm_step(workload, compile_with(side, workload, "reduce-overhead")) for side in SIDES if not is_quick
    ]
    torch.cuda.empty_cache()
    return workload, inductors, ours, plain, graphed, f"{seconds.total():.0f} ({seconds['native']:.0f})"


def write_profiles(folder, name, replays):
    """Each side's launches in one step, in order, with their starts and times in µs."""
    with open(os.path.join(folder, "profiles.txt"), "a") as file:
        for side, replay in zip(SIDES, replays, strict=True):
            with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
                seconds_for(replay, 10)
            launches = sorted(
                (each.time_range.start, each.device_time, each.name)
                for each in profile.events()
                if each.device_time
            )
            last = launches[-(len(launches) // 10) :]
            file.writelines(
                f"{name}\t{side}\t{start - last[0][0]:.1f}\t{time:.1f}\t{kernel:.120}\n"
                for start, time, kernel in last
            )


def measure(name, arguments, prepared, gpu):
    is_quick = arguments.quick or ":" in name or "@" in name
    try:
        workload, inductors, ours, plain, graphed, tuning = prepare(name, is_quick, gpu)
    finally:
        prepared.wait()
    with gpu:
        for step in plain:
            step()
        inductors_peak, our_peak = map(peak_of, plain)
        default = "|" * 2 if is_quick else compare(*plain)
        print(f"| `{name}` | default | {default} | {our_peak / inductors_peak:.3f} | {tuning} |")
        if graphed:
            print(f"| | reduce-overhead | {compare(*graphed)} |")
        replays = [in_one_graph(step) for step in plain]
        print(f"| | one CUDA graph | {compare(*replays)} |", flush=True)
        if arguments.profiles:
            write_profiles(arguments.profiles, name, replays)
        del replays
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
    parser.add_argument("--quick", action="store_true", help="time only the whole step in one CUDA graph")
    parser.add_argument("--profiles", help="a folder for both sides' launches")
    arguments = parser.parse_intermixed_args()
    names = arguments.names or [*MODELS, *SUITE]
    sys.path.append(arguments.workloads)
    os.environ.setdefault("FUSEBENCH_BUDGET", "1h")
    context = multiprocessing.get_context("spawn")
    shared = (context.Barrier(len(names)), context.Lock())
    processes = [context.Process(target=take_part, args=(name, arguments, *shared)) for name in names]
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
