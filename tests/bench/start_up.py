"""start_up.py WORKLOADS NAME: the time from torch.compile to the end of the first step, in new processes.

Run wall.py first, which tunes the workload. A first round fills Inductor's caches, and is not counted.
"""

import statistics
import subprocess
import sys
import time

ROUNDS = 3


def first_step(name, backend):
    import torch
    from wall import compile_with, load

    workload = load(name)
    torch.cuda.synchronize()
    start = time.perf_counter()
    workload.step(compile_with(backend, workload))
    torch.cuda.synchronize()
    return time.perf_counter() - start, torch._dynamo.utils.counters["inductor"]["fxgraph_cache_miss"]


def main():
    sys.path.append(sys.argv[1])
    if len(sys.argv) > 3:
        print(*first_step(*sys.argv[2:]))
        return
    seconds = {"inductor": [], "fusebench": []}
    for turn in range(1 + ROUNDS):
        for backend, times in seconds.items():
            taken, misses = subprocess.check_output([sys.executable, *sys.argv, backend]).split()
            if turn > 0:
                assert int(misses) == 0, "the cache is not warm"
                times.append(float(taken))
    for backend, times in seconds.items():
        print(f"{backend}: {statistics.median(times):.2f} s, from {min(times):.2f} to {max(times):.2f}")


if __name__ == "__main__":
    main()
