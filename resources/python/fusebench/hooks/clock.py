"""The wall time of warm steps, taken without a profiler and without making the script wait for its GPU."""

from __future__ import annotations

import json
import os
import sys
import time
from typing import Any

from fusebench.hooks.optimizers import optimizer_memory
from fusebench.hooks.output import own_path

MOST_STEPS = 50


class StepClock:
    """On a GPU a step lasts from one event on the stream to the next, since the host may be steps ahead."""

    def __init__(self) -> None:
        self.torch = sys.modules["torch"]
        self.is_on_gpu: bool = self.torch.cuda.is_initialized()
        self.spans: list[tuple[Any, Any]] = []
        self.start: Any = None
        self.optimizers: list[dict[str, object]] = []

    def now(self) -> Any:
        if not self.is_on_gpu:
            return time.perf_counter()
        event = self.torch.cuda.Event(enable_timing=True)
        event.record()
        return event

    def mark(self, was_warm: bool) -> None:
        """Ends a step, and begins the next."""
        if not self.optimizers and self.start is None:  # They may be gone by the time that the script ends.
            self.optimizers = optimizer_memory()
        start, self.start = self.start, self.now()
        if start is not None and was_warm:
            self.spans.append((start, self.start))

    def pause(self) -> None:
        """The step that has begun does not count."""
        self.start = None
        self.optimizers = optimizer_memory()

    def is_full(self) -> bool:
        return len(self.spans) >= MOST_STEPS

    def times_us(self) -> list[float]:
        if not self.is_on_gpu:
            return [1e6 * (end - start) for start, end in self.spans]
        self.spans[-1][1].synchronize()
        return [1e3 * start.elapsed_time(end) for start, end in self.spans]

    def device_model(self) -> str:
        return str(self.torch.cuda.get_device_name()) if self.is_on_gpu else "host"

    def save(self) -> None:
        if not self.spans:
            return
        rank = os.environ.get("RANK", "")
        report = {
            "fusebench_wall_us": self.times_us(),
            "device_model": self.device_model(),
            "rank": int(rank) if rank.isdigit() else None,
            "optimizers": optimizer_memory() or self.optimizers,
        }
        partial = own_path("partial")
        partial.write_text(json.dumps(report), encoding="utf-8")
        partial.replace(own_path("step_times", ".json"))
