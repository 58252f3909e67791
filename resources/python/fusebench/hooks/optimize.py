"""Times a script's warm steps by the clock, with plain Inductor, with one more setting, or with our backend.

core/workbench/optimizing.cpp reads the report.
"""

from __future__ import annotations

import ast
import atexit
import collections
import json
import os
import sys
from typing import Any

from fusebench.hooks.calls import Function, Observer, is_inside_other_work, watch_calls
from fusebench.hooks.clock import StepClock
from fusebench.hooks.imports import after_import, environments
from fusebench.hooks.output import FOLDER, guarded, own_path

TASK = json.loads((FOLDER / "task.json").read_text(encoding="utf-8"))
# After a compilation: the backward compiles, kernels are autotuned, and CUDA graphs are recorded.
COLD_STEPS = 3
FEWEST_STEPS = 6


class Timer(Observer):
    def __init__(self) -> None:
        super().__init__()
        self.compilations = 0
        self.calls: collections.Counter[Function] = collections.Counter()  # Since the latest compilation.
        self.clocks: dict[Function, StepClock] = collections.defaultdict(StepClock)
        self.has_reset_peak = False
        self.is_done = False

    def ends_script(self) -> bool:
        return self.is_done

    @guarded
    def observe_call(self, function: Function) -> None:
        if is_inside_other_work() or self.is_done:
            return
        if not self.clocks:
            atexit.register(self.finish)
        compilations = sys.modules["torch._dynamo.utils"].counters["stats"]["unique_graphs"]
        if compilations != self.compilations:
            self.compilations, self.has_reset_peak = compilations, False
            self.calls.clear()
        self.calls[function] += 1
        clock = self.clocks[function]
        if self.calls[function] == COLD_STEPS and clock.is_on_gpu and not self.has_reset_peak:
            clock.torch.cuda.reset_peak_memory_stats()
            self.has_reset_peak = True
        clock.mark(self.calls[function] > COLD_STEPS)
        if len(clock.spans) >= TASK["steps"]:
            self.finish()

    @guarded
    def finish(self) -> None:
        clock = max(self.clocks.values(), key=lambda each: len(each.spans))
        if self.is_done or len(clock.spans) < FEWEST_STEPS:
            return
        self.is_done = True
        has_peak = clock.is_on_gpu and self.has_reset_peak
        report = {
            "wallUs": clock.times_us(),
            "peakBytes": clock.torch.cuda.max_memory_allocated() if has_peak else None,
            "deviceModel": clock.device_model(),
        }
        partial = own_path("partial")
        partial.write_text(json.dumps(report), encoding="utf-8")
        partial.replace(own_path("report", ".json"))


def replace_inductor(torch: Any) -> None:
    original = torch._TorchCompileInductorWrapper.__call__

    def compile_graph(wrapper: Any, *arguments: Any, **keywords: Any) -> Any:
        from fusebench.backend.entry import mark

        wrapper.config |= mark(wrapper.config)
        return original(wrapper, *arguments, **keywords)

    torch._TorchCompileInductorWrapper.__call__ = compile_graph


def add_setting(torch: Any) -> None:
    original = torch._TorchCompileInductorWrapper.__init__
    name, text = TASK["setting"].split("=", 1)

    def initialise(wrapper: Any, *arguments: Any, **keywords: Any) -> None:
        original(wrapper, *arguments, **keywords)
        if name == "mode":
            wrapper.apply_mode(text)
        else:
            wrapper.apply_options({name: ast.literal_eval(text)})

    torch._TorchCompileInductorWrapper.__init__ = initialise


def install() -> None:
    if "setting" in TASK:
        after_import("torch", add_setting)
    if TASK["usesBackend"]:
        os.environ.update(TASK["variables"])
        # A graph that comes from a cache would not tell of its regions.
        environments["torch._inductor.config"] = {"TORCHINDUCTOR_FX_GRAPH_CACHE": "0"}
        environments["torch._functorch.config"] = {"TORCHINDUCTOR_AUTOGRAD_CACHE": "0"}
        after_import("torch", replace_inductor)
    else:  # Also where the script asks for our backend itself.
        after_import("fusebench.backend.entry", lambda entry: vars(entry).update(mark=lambda _: {}))
    timer = Timer()
    after_import("torch._dynamo.eval_frame", lambda module: guarded(watch_calls)(timer, module))
