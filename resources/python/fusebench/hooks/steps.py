"""Finds a script's warm steps without its help, and has them recorded.

A step runs from one call of an outermost compiled function to its next, so it includes the backward
pass and the optimizer. It is warm if nothing compiled during it. Some warm steps are profiled, and
others are timed by the clock.
"""

from __future__ import annotations

import atexit
import collections
import functools
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from fusebench.hooks import dumps
from fusebench.hooks.calls import Function, Observer, is_inside_other_work, watch_calls
from fusebench.hooks.clock import StepClock
from fusebench.hooks.imports import after_import
from fusebench.hooks.optimizers import watch_optimizers
from fusebench.hooks.output import guarded, note
from fusebench.hooks.recorders import MemoryHistory, Profile

WANTS_PROFILE = os.environ.get("FUSEBENCH_CAPTURE_PROFILE", "1") == "1"
WANTS_MEMORY = os.environ.get("FUSEBENCH_CAPTURE_MEMORY", "0") == "1"
WANTS_EXIT = os.environ.get("FUSEBENCH_CAPTURE_EXIT", "0") == "1"
WANTED_STEPS = int(os.environ.get("FUSEBENCH_CAPTURE_STEPS", "10"))

# A process that has profiled its GPU launches more slowly from then on, so there the clock comes first.
STEPS_BEFORE_PROFILE = WANTED_STEPS * 2 // 5 if WANTS_PROFILE else 0
# A script that keeps compiling must not pay for starting the profiler for ever.
MAX_ATTEMPTS = 8
# A step this long, and ten times the warm one, means that the script has moved on to other work.
PATIENCE_SECONDS = 30.0


def compilations() -> tuple[int, int]:
    statistics = sys.modules["torch._dynamo.utils"].counters.get("stats", {})
    return statistics.get("unique_graphs", 0), dumps.compiled_graphs


class Window:
    """Consecutive steps of one function, being recorded."""

    def __init__(self, function: Function, warm_step_seconds: float) -> None:
        self.function = function
        self.compilations = compilations()
        self.patience_seconds = max(PATIENCE_SECONDS, 10 * warm_step_seconds)
        self.complete_steps = 0
        self.profile: Profile | None = None
        self.memory: MemoryHistory | None = None


class Steps(Observer):
    def __init__(self) -> None:
        self.is_done = False  # With the recorders.
        self.clocks: dict[Function, StepClock] = collections.defaultdict(StepClock)
        self.function: Function | None = None  # Of the latest window.
        self.has_profiled = False
        self.is_timed = False
        self.script_profiles = False
        self.is_switching = False  # We are starting or stopping a recorder ourselves.
        super().__init__()
        self.attempts = 0
        self.saved_steps = 0
        self.window: Window | None = None
        # The compilations so far and the time, at each function's latest call.
        self.calls: dict[Function, tuple[tuple[int, int], float]] = {}
        # PyTorch also compiles helpers of its own, without Inductor. Those make no steps.
        self.inductor_code: set[int] = set()
        self.previous_code = 0
        self.previous_graphs = 0

    def enter(self, function: Function) -> Callable[[], None]:
        if self.is_timed:
            return lambda: None
        if threading.current_thread() is not threading.main_thread() and not self.calls:
            self.explain("compiled functions were called only outside the main thread")
        return super().enter(function)

    def ends_script(self) -> bool:
        return self.is_timed and WANTS_EXIT

    @guarded
    def explain(self, reason: str) -> None:
        """Says why nothing is recorded, should the process end now."""
        wanted = ["profile"] * WANTS_PROFILE + ["memory snapshot"] * WANTS_MEMORY
        note(
            "steps",
            "" if self.saved_steps or not wanted else f"No {' or '.join(wanted)} was taken: {reason}.",
        )

    @guarded
    def observe_call(self, function: Function) -> None:
        if is_inside_other_work():
            return
        if not self.calls:
            self.explain(
                "too few steps ran without compiling. It takes four calls of a compiled function, "
                f"and {max(STEPS_BEFORE_PROFILE + 3, 4)} on a GPU"
            )
        if dumps.compiled_graphs != self.previous_graphs:
            self.inductor_code.add(self.previous_code)
        self.previous_code, self.previous_graphs = function.code, dumps.compiled_graphs

        compiled, now = compilations(), time.monotonic()
        if self.window is not None:
            self.advance(self.window, function)
        elif function.code in self.inductor_code and function in self.calls:
            compiled_before, then = self.calls[function]
            if not self.clocks:
                self.close_at_exit()
            is_warm = compiled_before == compiled
            is_profiles_turn = self.time_step(function, is_warm)
            if is_warm and is_profiles_turn and not self.is_done:
                self.open(Window(function, now - then))
        self.calls[function] = (compiled, time.monotonic())

    def time_step(self, function: Function, is_warm: bool) -> bool:
        """Whether the recorders may start."""
        clock = self.clocks[function]
        is_spoilt = clock.is_on_gpu and (self.has_profiled or self.script_profiles)
        if not is_spoilt and not clock.is_full():
            clock.mark(is_warm and not sys.modules["torch"].autograd._profiler_enabled())
        if self.is_done and function == self.function and (is_spoilt or clock.is_full()):
            self.save_times()
        return is_spoilt or not clock.is_on_gpu or len(clock.spans) >= STEPS_BEFORE_PROFILE

    @guarded
    def save_times(self) -> None:
        """Of the function whose steps were recorded, so that both figures are of the same step."""
        clock, self.is_timed = self.clocks.get(self.function) if self.function else None, True
        self.clocks.clear()
        if clock is not None:
            clock.save()

    def open(self, window: Window) -> None:
        torch = sys.modules["torch"]
        self.close_at_exit()
        self.function = window.function
        self.is_done = True  # Stays so if a recorder cannot start.
        self.attempts += 1
        self.script_profiles |= torch.autograd._profiler_enabled()
        profiles = WANTS_PROFILE and not self.script_profiles
        records_memory = WANTS_MEMORY and torch.cuda.is_initialized()
        if WANTS_PROFILE and not profiles and not self.saved_steps:
            note("profile", "No profile was taken, since the script runs a profiler. Import its trace.")
        if WANTS_MEMORY and not records_memory:
            note("memory", "No memory snapshot was taken, since the script does not use CUDA.")
        note("steps", "")
        if not profiles and not records_memory:
            return

        self.window = window
        self.has_profiled |= profiles
        for clock in self.clocks.values():
            clock.pause()
        self.is_switching = True
        try:
            if records_memory:
                window.memory = MemoryHistory()
            if profiles:
                window.profile = Profile()
        finally:
            self.is_switching = False
        self.explain("the process died while its steps were being recorded")
        if window.profile is not None:
            window.profile.begin_step(0)
        self.is_done = False

    def close_at_exit(self) -> None:
        # Registered this late, it runs before PyTorch's own clean-up.
        atexit.register(self.finish)
        if "multiprocessing.util" in sys.modules:  # Its forked children skip atexit.
            sys.modules["multiprocessing.util"].Finalize(None, self.finish, exitpriority=100)

    def advance(self, window: Window, function: Function) -> None:
        if compilations() != window.compilations:
            self.close("the script kept compiling")
        elif function == window.function:
            window.complete_steps += 1
            if window.complete_steps == WANTED_STEPS:
                self.close("the steps could not be saved")
            elif window.profile is not None:
                window.profile.begin_step(window.complete_steps)
        elif time.monotonic() - self.calls[window.function][1] > window.patience_seconds:
            self.close("no compiled function was called at regular steps")

    @guarded
    def close(self, reason: str) -> None:
        """Saves the complete steps, unless an earlier attempt got as many."""
        window, self.window = self.window, None
        if window is None:
            return
        if window.profile is not None:
            window.profile.end_step()  # Before our own work, which is no part of it.
        is_full = window.complete_steps == WANTED_STEPS
        self.is_done |= is_full or self.attempts >= MAX_ATTEMPTS
        self.explain(reason)
        self.is_switching = True
        try:
            if window.profile is not None:
                window.profile.stop()
        finally:
            try:
                if window.memory is not None:
                    window.memory.stop()
            finally:
                self.is_switching = False
        if window.complete_steps > self.saved_steps:
            if window.profile is not None:
                window.profile.save(None if is_full else window.complete_steps)
            if window.memory is not None:
                window.memory.save()
            self.saved_steps = window.complete_steps
            note("steps", "")

    def finish(self) -> None:
        self.close("the script ended before a warm step was recorded. Let it run a few more steps")
        self.save_times()

    def give_way(self, to_profiler: bool) -> None:
        """A process has one profiler and one allocator history, and the script's own come first."""
        if not self.is_switching:
            self.script_profiles |= to_profiler
            if threading.current_thread() is threading.main_thread():
                self.close("the script started a recording of its own")

    def after_fork(self) -> None:
        # The child cannot stop its parent's recording, nor start another beside it.
        self.is_timed |= self.is_done or self.window is not None
        self.window = None
        self.clocks.clear()
        self.saved_steps = 0
        self.calls.clear()


steps = Steps()


def give_way_to(owner: Any, name: str, is_profiler: bool) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    def start(*arguments: Any, **keywords: Any) -> Any:
        steps.give_way(is_profiler)
        return original(*arguments, **keywords)

    setattr(owner, name, start)


def watch_recorders(torch: Any) -> None:
    profiler = torch.autograd.profiler
    give_way_to(profiler.profile, "_prepare_trace", is_profiler=True)
    give_way_to(profiler.emit_nvtx, "__enter__", is_profiler=True)
    give_way_to(profiler.emit_itt, "__enter__", is_profiler=True)
    if WANTS_MEMORY:
        give_way_to(torch.cuda.memory, "_record_memory_history", is_profiler=False)


def install() -> None:
    if WANTS_PROFILE:
        os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # Some versions announce each start and stop.
    os.register_at_fork(after_in_child=steps.after_fork)
    after_import("torch", guarded(watch_recorders))
    after_import("torch.optim.optimizer", guarded(watch_optimizers))
    after_import("torch._dynamo.eval_frame", lambda module: guarded(watch_calls)(steps, module))
