"""Follows each kind of finding on a GPU, and sets its estimate beside the measured gain. Prints Markdown.

The estimate comes from `capture` of the slow step. The gain is by the clock, in another process, which takes
the slow step and the mended one by turns. All compile side by side, and are then timed one at a time.
Two ranks use NCCL if there are two GPUs, and else gloo. Only their kinds mean anything on a CPU.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
import torch.distributed as dist
from slow_steps import DEVICE, STEPS

ROOT = Path(__file__).resolve().parents[2]
PAIRS = 5
SAMPLE_SECONDS = 0.1
MOST_STEPS = 30
# These need trials, or the card's copy rate.
TUNED = {"below_copy_rate": ["--baseline-only"], "spills": ["--baseline-only"], "faster_config": []}
OF_TWO_RANKS = ("communication", "late_rank")
TWO_RANKS = [
    "-m",
    "torch.distributed.run",
    "--nproc-per-node=2",
    "--rdzv-backend=c10d",
    "--rdzv-endpoint=localhost:0",
]
RANK = int(os.environ.get("RANK", "0"))


def join_ranks():
    has_own_gpu = torch.cuda.device_count() > 1
    if has_own_gpu:
        torch.cuda.set_device(RANK)
    dist.init_process_group("nccl" if has_own_gpu else "gloo")


def wait_for_turn():
    if RANK == 0:
        print("ready", flush=True)
        sys.stdin.readline()
    if dist.is_initialized():
        dist.barrier()


def be_captured(kind):
    step = STEPS[kind](mended=False)
    step()
    wait_for_turn()
    for _ in range(4 if kind == "recompile" else 24):
        step()


def sample_us(step):
    synchronize = torch.get_device_module(DEVICE).synchronize
    seconds = math.inf if dist.is_initialized() else SAMPLE_SECONDS  # Ranks must take as many steps.
    step()
    synchronize()
    start, steps = time.perf_counter(), 0
    while steps < MOST_STEPS and time.perf_counter() < start + seconds:
        step()
        steps += 1
    synchronize()
    return 1e6 * (time.perf_counter() - start) / steps


def be_timed(kind):
    steps = [STEPS[kind](mended) for mended in (False, True)]
    for step in steps:
        sample_us(step)
    wait_for_turn()
    pairs = [[sample_us(step) for step in steps] for _ in range(PAIRS)]
    if RANK == 0:
        print(json.dumps([statistics.median(side) for side in zip(*pairs, strict=True)]))


class Trial:
    def __init__(self, kind, program, folder):
        self.kind, self.fusebench = kind, [program, "--db", f"{folder}/{kind}.db", "--quiet"]
        script = [sys.executable, *(TWO_RANKS if kind in OF_TWO_RANKS else []), __file__, kind, "--role"]
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        options["env"] = os.environ | {"FUSEBENCH_DB": f"{folder}/backend.db", "FUSEBENCH_BUDGET": "10m"}
        self.captured = subprocess.Popen([*self.fusebench, "capture", "--", *script, "captured"], **options)
        self.timed = subprocess.Popen([*script, "timed"], **options)

    def wait(self):
        for process in (self.captured, self.timed):
            next((line for line in process.stdout if line == "ready\n"), None)

    def table(self, name):
        return json.loads(subprocess.check_output([*self.fusebench, "export", name, "--json"]))

    def estimate_us(self):
        gains = [row["gain_us"] or 0 for row in self.table("findings") if row["kind"] == self.kind]
        if gains and self.kind == "recompile":  # No step is warm, so it gives the compilations' time instead.
            return statistics.median(row["time_us"] for row in self.table("compilations"))
        return max(gains, default=0)

    def row(self):
        self.captured.communicate("\n")
        before_us, after_us = json.loads(self.timed.communicate("\n")[0])
        if self.kind in TUNED:
            tuning = ["tune", "--origin", "inductor", "--device", "cuda:0", *TUNED[self.kind]]
            subprocess.run([*self.fusebench, *tuning], check=True, stdout=sys.stderr)
        estimate_us = self.estimate_us()
        gain_us = before_us - after_us
        figures = f"{before_us:.0f} | {estimate_us:.0f} | {gain_us:.0f} | {estimate_us / gain_us:.2f}"
        return f"| `{self.kind}` | {STEPS[self.kind].__doc__} | {figures} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(STEPS))
    parser.add_argument("--fusebench", default=ROOT / "build/bin/fusebench")
    parser.add_argument("--keep", help="a folder for the databases")
    parser.add_argument("--role", choices=["captured", "timed"], help=argparse.SUPPRESS)
    arguments, scratch = parser.parse_args(), tempfile.TemporaryDirectory()
    if arguments.role:
        if "RANK" in os.environ:
            join_ranks()
        (be_captured if arguments.role == "captured" else be_timed)(*arguments.kinds)
        return
    trials = [Trial(kind, arguments.fusebench, arguments.keep or scratch.name) for kind in arguments.kinds]
    for trial in trials:
        trial.wait()
    print("| `kind` | What was done | Step, µs | Estimate, µs | Gain, µs | Their ratio |")
    print("|---|---|--:|--:|--:|--:|", flush=True)
    for trial in trials:
        try:
            print(trial.row(), flush=True)
        except (subprocess.CalledProcessError, ValueError) as error:
            print(f"| `{trial.kind}` | It failed: {error} |", flush=True)


if __name__ == "__main__":
    main()
