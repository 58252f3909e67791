"""Notes, for each graph that Inductor schedules, whether the pairs that `apply` forced share a kernel.

core/handoff/forcing.cpp reads the lines.
"""

from __future__ import annotations

import functools
import json
import sys
from typing import Any

from fusebench.hooks.imports import after_import
from fusebench.hooks.output import FOLDER, guarded, own_path
from fusebench.triton.choices import is_in_graph, sides_in

PAIRS = json.loads((FOLDER / "task.json").read_text(encoding="utf-8"))["pairs"]


@guarded
def check(scheduler: Any) -> None:
    graph = sys.modules["torch._inductor.virtualized"].V.graph.graph
    with own_path("fusions").open("a", encoding="utf-8") as lines:
        for number, pair in enumerate(PAIRS):
            sides = [sides_in(pair, node) for node in scheduler.nodes]
            if is_in_graph(pair, graph) and len(set().union(*sides)) == 2:
                lines.write(f"{number} {'fused' if any(len(each) == 2 for each in sides) else 'apart'}\n")


def watch_scheduling(module: Any) -> None:
    original = module.Scheduler.__init__

    @functools.wraps(original)
    def schedule(scheduler: Any, *arguments: Any, **keywords: Any) -> None:
        original(scheduler, *arguments, **keywords)
        check(scheduler)

    module.Scheduler.__init__ = schedule


def bypass_cache(_module: Any) -> None:
    """A graph that comes from the cache is not scheduled."""
    settings: Any = sys.modules["torch._inductor.config"]
    settings.fx_graph_cache = settings.fx_graph_remote_cache = False


def install() -> None:
    after_import("torch._inductor.config", guarded(bypass_cache))
    after_import("torch._inductor.scheduler", guarded(watch_scheduling))
