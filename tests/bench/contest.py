"""contest.py NAME FOLDER FUSEBENCH: one workload of suite.py, in a process of its own.

Such processes compile side by side, but only one uses the GPU at a time. Each says "ready" after Inductor's
descent, waits for a line of input, and then tunes, emits, checks and times. Its result is a line of JSON.
"""

import contextlib
import fcntl
import functools
import importlib
import json
import subprocess
import sys
import time
from pathlib import Path

import peer  # isort: skip
import accuracy
import torch
from dozen import DOZEN
from torch._inductor.runtime.triton_heuristics import CachingAutotuner
from workloads import HIGHER_PEAKS, MODELS, SUITE

NAME, FOLDER, PROGRAM = sys.argv[1], Path(sys.argv[2]), sys.argv[3]


@contextlib.contextmanager
def turn():
    """Others wait until this process has nothing left on the GPU."""
    with open(FOLDER / "gpu.lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        yield
        torch.cuda.synchronize()


def in_turn(method):
    @functools.wraps(method)
    def wrapper(*arguments, **keywords):
        with turn():
            return method(*arguments, **keywords)

    return wrapper


def fusebench(*words):
    command = [PROGRAM, *words, "--db", FOLDER / f"{NAME}.db", "--json", "--quiet"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main():
    torch.manual_seed(0)
    torch.zeros(1, device="cuda")
    with turn(), torch.device("cuda"):
        workload = (SUITE | DOZEN | MODELS | HIGHER_PEAKS)[NAME]()
    CachingAutotuner.bench = in_turn(CachingAutotuner.bench)
    theirs = peer.compile_with_dumps(workload, FOLDER / NAME, coordinate_descent_tuning=True)
    peer.kernel_microseconds(lambda: None, 1)  # The profiler is slow to start.
    torch.cuda.empty_cache()
    print("ready", flush=True)
    input()

    started = time.perf_counter()
    tuned = fusebench("tune", FOLDER / NAME, "--origin", "native", "--device", "cuda:0", "--cache", "warm")
    seconds = time.perf_counter() - started
    fusebench("emit", "-o", FOLDER / f"emitted_{NAME}")
    sys.path.append(str(FOLDER))
    package = importlib.import_module(f"emitted_{NAME}")
    ours = torch.compile(workload.function, dynamic=False, backend=lambda graph, inputs: package.run)
    times = peer.time_by_turns([functools.partial(workload.step, each) for each in (theirs, ours)])
    result = {
        "gpu": peer.describe_gpu(),
        "inductor": times[0],
        "emitted": times[1],
        "tuning_seconds": seconds,
    }
    result |= {key: tuned[key] for key in ("new_trials", "graphs", "kernels")}
    result |= {
        "errors": accuracy.errors(workload, ours),
        "specials": accuracy.special_mismatches(workload, ours),
    }
    print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
