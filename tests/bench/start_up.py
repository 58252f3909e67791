"""start_up.py WORKLOADS NAME: the time from torch.compile to the end of the first step, in new processes.

Run wall.py first, which tunes the workload and fills Inductor's caches.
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
    assert not torch._dynamo.utils.counters["inductor"]["fxgraph_cache_miss"], "the cache is not warm"
    return time.perf_counter() - start


def main():
    sys.path.append(sys.argv[1])
    if len(sys.argv) > 3:
        print(first_step(*sys.argv[2:]))
        return
    seconds = {"inductor": [], "fusebench": []}
    for _ in range(ROUNDS):
        for backend, times in seconds.items():
            times.append(float(subprocess.check_output([sys.executable, *sys.argv, backend])))
    for backend, times in seconds.items():
        print(f"{backend}: {statistics.median(times):.2f} s, from {min(times):.2f} to {max(times):.2f}")


if __name__ == "__main__":
    main()
