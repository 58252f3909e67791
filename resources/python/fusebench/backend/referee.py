"""Runs both sides of regions, compares their outputs, and times them by turns.

It is a process of its own, so that neither a fault nor its memory and random numbers touch the user's.
"""

from __future__ import annotations

import functools
import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TextIO

import torch
from torch._inductor.async_compile import AsyncCompile
from torch._inductor.codecache import PyCodeCache

from fusebench.runtime._check import CHUNK_ELEMENTS, make_argument

Run = Callable[[], Any]

PAIRS = 15
# A sample repeats a short region, so that the gaps between its launches count and a graph's start does not.
SAMPLE_US = 300
MOST_REPEATS = 20
# By the width of the narrowest floating type in the region, in bytes. Each kernel has been held to fp64
# already, so this looks only for another meaning.
TOLERANCES = {1: 0.1, 2: 0.03, 4: 1e-3, 8: 1e-6}
MOST_UNEQUAL_SHARE = 0.01


def difference(theirs: torch.Tensor, own: torch.Tensor, tolerance: float) -> str:
    error = size = unequal = 0.0
    for a, b in zip(*(each.reshape(-1).split(4 * CHUNK_ELEMENTS) for each in (theirs, own)), strict=True):
        if not a.is_floating_point():
            unequal += float((a != b).sum())  # A rounding may move a comparison.
            continue
        a, b = a.double(), b.double()
        is_finite = a.isfinite() & b.isfinite()
        unequal += float((~is_finite & (a != b) & ~(a.isnan() & b.isnan())).sum())
        error += float((a - b).where(is_finite, 0).square().sum())
        size += float(a.where(is_finite, 0).square().sum())
    if unequal > MOST_UNEQUAL_SHARE * theirs.numel():
        return f"in {unequal:.0f} of {theirs.numel()} elements"
    return f"by {(error / max(size, 1e-300)) ** 0.5:.2g} of its size" if error > tolerance**2 * size else ""


def make_input(described: dict[str, Any], generator: torch.Generator) -> torch.Tensor:
    data = make_argument(described, generator)
    if scale := described.get("scale"):
        data *= scale
    return data.as_strided(described["sizes"], described["strides"])


class Contest:
    def __init__(
        self, entry: dict[str, Any], calls: list[Callable[[list[Any]], Any]], device: torch.device
    ) -> None:
        self.entry, self.calls, self.is_on_gpu = entry, calls, device.type == "cuda"
        generator = torch.Generator(device).manual_seed(0)
        self.inputs = [make_input(each, generator) for each in entry["inputs"]]
        self.sides: list[Run] = [lambda call=call: call(list(self.inputs)) for call in calls]  # type: ignore[misc]

    def outputs_of(self, call: Callable[[list[Any]], Any]) -> list[torch.Tensor]:
        inputs = list(self.inputs)
        for i in self.entry["mutated"]:
            inputs[i] = inputs[i].new_empty_strided(inputs[i].shape, inputs[i].stride()).copy_(inputs[i])
        return [*call(list(inputs)), *(inputs[i] for i in self.entry["mutated"])]

    def compare(self) -> str:
        pairs = zip(*map(self.outputs_of, self.calls), strict=True)
        found = (difference(theirs, own, TOLERANCES[self.entry["narrowest"]]) for theirs, own in pairs)
        return next((f"output {position}, {text}" for position, text in enumerate(found) if text), "")

    def peak_of(self, side: Run) -> int:
        if not self.is_on_gpu:
            return 0
        torch.cuda.reset_peak_memory_stats()
        side()
        return int(torch.cuda.max_memory_allocated())

    def host_us(self, side: Run) -> float:
        repeats = 3
        if self.is_on_gpu:
            torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(repeats):
            side()
        return 1e6 * (time.perf_counter() - start) / repeats

    def device_times(self) -> list[list[float]]:
        def recorded(side: Run, repeats: int) -> Any:
            graph = torch.cuda.CUDAGraph()
            graph.capture_begin()
            try:
                for _ in range(repeats):
                    side()
            finally:
                graph.capture_end()
            return graph

        def replay_us(graph: Any) -> float:
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            graph.replay()  # The next waits behind it, so the host's time is not in the sample.
            start.record()
            graph.replay()
            end.record()
            end.synchronize()
            return float(1e3 * start.elapsed_time(end))

        repeats = min(max(round(SAMPLE_US / replay_us(recorded(self.sides[0], 1))), 1), MOST_REPEATS)
        torch.cuda.empty_cache()
        return by_turns(
            [recorded(side, repeats) for side in self.sides], lambda graph: replay_us(graph) / repeats
        )

    def hold(self) -> dict[str, Any]:
        if found := self.compare():
            return {"difference": found}
        peaks = [self.peak_of(side) for side in self.sides]
        host = by_turns(self.sides, self.host_us)
        return {
            "difference": "",
            "peakBytes": peaks,
            "hostUs": host,
            "deviceUs": self.device_times() if self.is_on_gpu else host,
        }


def by_turns(sides: list[Any], measure: Callable[[Any], float]) -> list[list[float]]:
    times: list[list[float]] = [[], []]
    for pair in range(PAIRS + 1):
        for side in (pair % 2, 1 - pair % 2):
            times[side].append(measure(sides[side]))
    return [side[1:] for side in times]


def apply_settings(settings: dict[str, Any]) -> None:
    for path, value in settings.items():
        *owners, name = path.split(".")
        setattr(functools.reduce(getattr, owners, torch.backends), name, value)


def load(entry: dict[str, Any], device: torch.device) -> list[Any]:
    if device.type == "cuda":
        torch.cuda.set_device(device)  # For this thread.
    return [PyCodeCache.load(source).call for source in entry["sources"]]


def hold_contests(request: dict[str, Any], replies: TextIO) -> None:
    device = torch.device(request["device"])
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.cuda.set_stream(torch.cuda.Stream())  # The default one cannot be captured.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        loading = [pool.submit(load, entry, device) for entry in request["contests"]]
    print(json.dumps("compiled"), file=replies, flush=True)
    sys.stdin.readline()
    # Only now, since a compiler would take the host's time from a contest.
    for entry, calls in zip(request["contests"], loading, strict=True):
        try:
            apply_settings(entry.get("settings", {}))
            result = Contest(entry, calls.result(), device).hold()
        except Exception as error:
            is_passing = isinstance(error, (torch.OutOfMemoryError, MemoryError, OSError))
            message = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]:.200}"
            # A fault spoils the GPU's context, and the next region would be blamed.
            result = {
                "error": message,
                "isPassing": is_passing,
                "isFatal": device.type == "cuda" and not is_passing,
            }
        print(json.dumps(result), file=replies, flush=True)
        if device.type == "cuda":
            torch.cuda.empty_cache()


def main() -> None:
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)
    AsyncCompile.wait_pool_ready()  # Its compilers are forks, which must come before CUDA does.
    for line in sys.stdin:
        hold_contests(json.loads(line), replies)
