"""Steps in after Inductor's passes and the user's over a joint graph, before what is saved is chosen."""

from __future__ import annotations

import threading
from typing import Any

from torch._inductor import compile_fx
from torch.fx import GraphModule

from fusebench.backend import caching, process
from fusebench.backend.participation import describe_setup, device_of, takes_part
from fusebench.backend.rewrites.choosing import Rewriter
from fusebench.backend.server import server_for

thread = threading.local()


def rewrite(module: GraphModule) -> None:
    device = device_of(module)
    # Ranks may choose differently, and must still recompute the same collectives.
    has_collectives = any("c10d" in getattr(node.target, "namespace", "") for node in module.graph.nodes)
    if device is None or has_collectives:
        return
    server = server_for(device)
    with server.in_use():
        caching.note_rewrites(are_final=Rewriter(module, server, describe_setup(server)).run())


def install() -> None:
    run_passes = compile_fx._recursive_joint_graph_passes

    def run_passes_and_rewrite(module: GraphModule, *arguments: Any, **keywords: Any) -> GraphModule:
        if getattr(thread, "is_busy", False):  # With a subgraph, such as a branch.
            return run_passes(module, *arguments, **keywords)
        thread.is_busy = True
        try:
            module = run_passes(module, *arguments, **keywords)
        finally:
            thread.is_busy = False
        caching.note_rewrites(are_final=True)
        if takes_part({}) and not process.has_failed:
            with process.failing_safely():
                rewrite(module)
        return module

    compile_fx._recursive_joint_graph_passes = run_passes_and_rewrite
