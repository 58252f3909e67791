"""What records a run of warm steps: the profiler, and the CUDA allocator's history."""

from __future__ import annotations

import contextlib
import inspect
import json
import pickle
import sys
import warnings
from collections.abc import Iterator
from typing import Any, cast

from fusebench.hooks.lines import LineTracer
from fusebench.hooks.output import own_path

MAX_ALLOCATOR_EVENTS = 1_000_000


@contextlib.contextmanager
def no_warnings() -> Iterator[None]:
    """Unlike catch_warnings(), does not make the script repeat the warnings that it has shown."""
    filters = cast("list[object]", warnings.filters)
    ignore = ("ignore", None, Warning, None, 0)
    filters.insert(0, ignore)
    try:
        yield
    finally:
        filters.remove(ignore)


def without_step(events: list[dict[str, Any]], name: str) -> list[dict[str, Any]]:
    """Drops the last step. The GPU lags behind, so its events go by their launch and not by time."""
    start = min(float(event["ts"]) for event in events if event.get("name") == name)
    launches = {
        event.get("args", {}).get("correlation")
        for event in events
        if event.get("cat") in ("cuda_runtime", "cuda_driver") and float(event["ts"]) < start
    }
    last_gpu_end = max(
        (
            float(event["ts"]) + float(event.get("dur", 0))
            for event in events
            if "correlation" in event.get("args", {}) and event["args"]["correlation"] in launches
        ),
        default=start,
    )

    def is_kept(event: dict[str, Any]) -> bool:
        if event.get("ph") == "M":
            return True
        if event.get("cat") == "gpu_user_annotation":
            return event.get("name") != name and float(event["ts"]) < last_gpu_end
        if event.get("cat") == "ac2g":
            return event.get("id") in launches
        if event.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset"):
            return event.get("args", {}).get("correlation") in launches
        return float(event.get("ts", 0)) < start

    return list(filter(is_kept, events))


class Profile:
    """Starts when it is made. All calls must come from one thread."""

    def __init__(self) -> None:
        self.torch = torch = sys.modules["torch"]
        activities = [torch.profiler.ProfilerActivity.CPU]
        if torch.cuda.is_initialized():
            activities.append(torch.profiler.ProfilerActivity.CUDA)
            torch.cuda.synchronize()  # Keeps the kernels of earlier steps out.
        # Without acc_events, PyTorch spends a once-only warning that the script's profiler should get.
        accepted = inspect.signature(torch.profiler.profile).parameters
        options = {"acc_events": True} if "acc_events" in accepted else {}
        with no_warnings():
            self.profiler = torch.profiler.profile(activities=activities, **options)
            self.profiler.start()
        self.profiler.profiler.acc_events = False  # With it, stopping parses every event in Python.
        self.step: Any = None
        self.lines = LineTracer()

    def begin_step(self, number: int) -> None:
        self.end_step()
        self.lines.begin_step()
        self.step = self.torch.profiler.record_function(f"ProfilerStep#{number}")
        self.step.__enter__()

    def end_step(self) -> None:
        step, self.step = self.step, None
        if step is not None:
            step.__exit__(None, None, None)

    def stop(self) -> None:
        with no_warnings():
            try:
                self.end_step()
                self.lines.stop()
            finally:
                self.profiler.stop()

    def save(self, unfinished_step: int | None) -> None:
        path = own_path("profile", ".json")
        exported, partial = own_path("partial", "-exported"), own_path("partial")
        try:
            with no_warnings():
                self.profiler.export_chrome_trace(str(exported))
            self.lines.copy_with_lines(exported, partial)
            if unfinished_step is not None:
                trace = json.loads(partial.read_text(encoding="utf-8", errors="replace"), strict=False)
                trace["traceEvents"] = without_step(trace["traceEvents"], f"ProfilerStep#{unfinished_step}")
                partial.write_text(json.dumps(trace), encoding="utf-8")
            partial.replace(path)
        finally:
            exported.unlink(missing_ok=True)
            partial.unlink(missing_ok=True)


class MemoryHistory:
    """Starts when it is made, unless the script records a history of its own, which then serves."""

    def __init__(self) -> None:
        torch = sys.modules["torch"]
        self.memory = torch.cuda.memory
        self.snapshot: object = None
        self.is_ours = not getattr(torch._C, "_cuda_isHistoryEnabled", lambda: False)()
        self.has_modes = hasattr(self.memory, "_record_memory_history_impl")
        if self.is_ours and self.has_modes:
            # C++ stacks take minutes to symbolise, and say nothing about the model.
            self.memory._record_memory_history("all", stacks="python", max_entries=MAX_ALLOCATOR_EVENTS)
        elif self.is_ours:
            self.memory._record_memory_history(
                True, trace_alloc_max_entries=MAX_ALLOCATOR_EVENTS, trace_alloc_record_context=True
            )

    def stop(self) -> None:
        try:
            self.snapshot = self.memory._snapshot()
        finally:
            if self.is_ours:
                self.memory._record_memory_history(None if self.has_modes else False)

    def save(self) -> None:
        partial = own_path("partial")
        partial.write_bytes(pickle.dumps(self.snapshot, protocol=4))
        partial.replace(own_path("memory_snapshot", ".pickle"))
