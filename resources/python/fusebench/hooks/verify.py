"""Sees which configs a script launches, and times its steps with ours and with a fresh compile's by turns.

A step runs from one call of an outermost compiled function to its next. Both sides run in one process,
in the order ABBA, so that drift touches them alike. core/workbench/verifying.cpp reads the report.
"""

from __future__ import annotations

import atexit
import collections
import functools
import importlib.util
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from fusebench.hooks.calls import Function, is_inside_other_work, watch_calls
from fusebench.hooks.imports import after_import
from fusebench.hooks.output import FOLDER, guarded, note, own_path
from fusebench.hooks.recorders import no_warnings
from fusebench.triton.fresh import fresh_choice
from fusebench.triton.pins import config_of, key_of

TASK = json.loads((FOLDER / "task.json").read_text(encoding="utf-8"))
EXPECTED = {(each["key"], each["types"]): number for number, each in enumerate(TASK["kernels"])}
# The kernel of torch.cuda._sleep(), which marks the ends of steps on the GPU's own timeline.
MARKER = "spin_kernel"
FUSIONS = "fusebench_fusions"


class Kernel:
    """An autotuner that runs, and for a tuned kernel, the one that would run without us."""

    def __init__(self, autotuner: Any) -> None:
        self.autotuner = autotuner
        self.number = EXPECTED.get(key_of(autotuner))
        self.fresh: Any = None

    @guarded
    def choose_afresh(self, arguments: Any, keywords: dict[str, Any]) -> None:
        if self.number is not None:
            source, device = TASK["kernels"][self.number]["source"], self.autotuner.triton_meta["device"]
            own = {name: value for name, value in keywords.items() if name not in ("stream", "benchmark_run")}
            self.fresh = fresh_choice(source, FOLDER, device, arguments, own)
            self.fresh.fusebench_is_rival = True  # So that the module with the winners leaves it alone.


class Verifier:
    def __init__(self) -> None:
        self.kernels: dict[int, Kernel] = {}
        self.benchmarks: collections.Counter[int] = collections.Counter()
        self.depth = 0
        self.calls: dict[Function, tuple[int, int]] = {}
        self.function: Function | None = None  # Whose calls end the steps, while they are recorded.
        self.profiler: Any = None
        self.recorded: list[tuple[str, int | None]] = []  # The name that each launch had, and its winner.
        self.steps: list[dict[str, Any]] = []
        self.started = 0.0
        self.is_done = False

    def launch(
        self, run: Callable[..., Any], autotuner: Any, arguments: Any, keywords: dict[str, Any]
    ) -> Any:
        kernel = self.kernels.get(id(autotuner))
        if kernel is None:
            return self.launch_first(run, Kernel(autotuner), arguments, keywords)
        if self.function is not None:
            if self.steps[-1]["isBefore"] and kernel.fresh is not None:
                autotuner = kernel.fresh
            self.recorded.append((autotuner.fn.__name__, kernel.number))
        return run(autotuner, *arguments, **keywords)

    def launch_first(
        self, run: Callable[..., Any], kernel: Kernel, arguments: Any, keywords: dict[str, Any]
    ) -> Any:
        kernel.choose_afresh(arguments, keywords)
        result = run(kernel.autotuner, *arguments, **keywords)
        if not self.kernels:
            atexit.register(self.finish)
        self.kernels[id(kernel.autotuner)] = kernel
        self.save()
        return result

    def enter(self, function: Function) -> Callable[[], None]:
        if threading.current_thread() is not threading.main_thread():
            return lambda: None
        if self.depth == 0 and not self.is_done:
            self.observe_call(function)
        if self.depth == 0 and self.is_done:
            raise SystemExit(0)
        self.depth += 1
        return self.leave

    def leave(self) -> None:
        self.depth -= 1

    def compilations(self) -> tuple[int, int]:
        statistics = sys.modules["torch._dynamo.utils"].counters.get("stats", {})
        return statistics.get("unique_graphs", 0), len(self.kernels)

    @guarded
    def observe_call(self, function: Function) -> None:
        if is_inside_other_work():
            return
        is_warm = self.calls.get(function) == self.compilations()
        self.calls[function] = self.compilations()
        if self.function == function:
            self.end_step(is_warm)
        elif self.function is None and is_warm and self.kernels:
            self.start(function)
        else:
            return
        if sum(step["isWarm"] for step in self.steps) >= TASK["steps"] or len(self.steps) > 4 * TASK["steps"]:
            self.finish()
        else:
            self.begin_step()

    def start(self, function: Function) -> None:
        torch = sys.modules["torch"]
        self.function = function
        if torch.autograd._profiler_enabled():
            note("profile", "The script runs a profiler of its own, so there are no times for kernels.")
            return
        with no_warnings():
            self.profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
            self.profiler.start()

    def begin_step(self) -> None:
        torch = sys.modules["torch"]
        is_before = len(self.steps) % 4 in (0, 3)
        self.steps.append({"isBefore": is_before, "isWarm": False, "first": len(self.recorded)})
        torch.cuda._sleep(1)
        torch.cuda.synchronize()
        self.started = time.perf_counter()

    def end_step(self, is_warm: bool) -> None:
        sys.modules["torch"].cuda.synchronize()
        self.steps[-1].update(wallUs=1e6 * (time.perf_counter() - self.started), last=len(self.recorded))
        self.steps[-1]["isWarm"] = is_warm and len(self.steps) > 2  # The first of each side is left out.

    def add_gpu_times(self) -> None:
        torch = sys.modules["torch"]
        profiler, self.profiler = self.profiler, None
        with no_warnings():
            profiler.stop()
        events = profiler.profiler.kineto_results.events()
        on_gpu = [event for event in events if event.device_type() == torch.autograd.DeviceType.CUDA]
        groups: list[list[Any]] = []
        for event in sorted(on_gpu, key=lambda event: event.start_ns()):
            if MARKER in event.name():
                groups.append([])
            elif groups and not event.is_user_annotation():
                groups[-1].append(event)
        if len(groups) != len(self.steps):
            note(
                "profile", "The profiler's records do not match the steps, so there are no times for kernels."
            )
            return
        for step, group in zip(self.steps, groups, strict=False):
            step["gpuUs"] = sum(event.duration_ns() for event in group) / 1000
            # Two graphs may give two kernels one name, so records go to launches in order.
            launched, timed = collections.defaultdict(list), collections.defaultdict(list)
            for name, number in self.recorded[step["first"] : step.get("last")]:
                launched[name].append(number)
            for event in sorted(group, key=lambda event: event.correlation_id()):
                timed[event.name()].append(event.duration_ns() / 1000)
            step["launches"] = [
                [number, duration]
                for name, numbers in launched.items()
                if len(numbers) == len(timed[name])
                for number, duration in zip(numbers, timed[name], strict=False)
                if number is not None
            ]

    @guarded
    def finish(self) -> None:
        if not self.is_done:
            self.is_done, self.function = True, None
            try:
                if self.profiler is not None:
                    self.add_gpu_times()
            finally:
                self.save()

    @guarded
    def save(self) -> None:
        """Also early, since the process may die without notice."""
        torch = sys.modules["torch"]
        launched = [
            {
                "number": each.number,
                "config": config_of(each.autotuner.launchers[0]),
                "before": config_of((each.fresh or each.autotuner).launchers[0]),
                "benchmarks": self.benchmarks[identity],
            }
            for identity, each in self.kernels.items()
            if each.number is not None
        ]
        # A step that launched nothing through Python ran the same configs on both sides.
        steps = [step for step in self.steps if step["isWarm"] and step["last"] > step["first"]]
        report = {"gpu": torch.cuda.get_device_name(), "launched": launched, "steps": steps}
        report["isReplayed"] = not steps and any(step["isWarm"] for step in self.steps)
        partial = own_path("partial")
        partial.write_text(json.dumps(report), encoding="utf-8")
        partial.replace(own_path("report", ".json"))


verifier = Verifier()


def import_modules(wanted: Callable[[str], bool]) -> None:
    for file in (FOLDER / name for name in TASK["modules"]):
        if wanted(file.stem) and file.stem not in sys.modules:
            spec = importlib.util.spec_from_file_location(file.stem, file)
            assert spec is not None and spec.loader is not None
            sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[spec.name])


def watch_launches(heuristics: Any) -> None:
    import_modules(lambda name: name != FUSIONS)
    launch, benchmark = heuristics.CachingAutotuner.run, heuristics.CachingAutotuner.bench

    @functools.wraps(launch)
    def run(autotuner: Any, *arguments: Any, **keywords: Any) -> Any:
        return verifier.launch(launch, autotuner, arguments, keywords)

    @functools.wraps(benchmark)
    def bench(autotuner: Any, *arguments: Any, **keywords: Any) -> Any:
        verifier.benchmarks[id(autotuner)] += 1
        return benchmark(autotuner, *arguments, **keywords)

    heuristics.CachingAutotuner.run, heuristics.CachingAutotuner.bench = run, bench


def install() -> None:
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")
    after_import("torch._inductor.runtime.triton_heuristics", guarded(watch_launches))
    after_import("torch._inductor.compile_fx", guarded(lambda _: import_modules(FUSIONS.__eq__)))
    after_import("torch._dynamo.eval_frame", lambda module: guarded(watch_calls)(verifier, module))
