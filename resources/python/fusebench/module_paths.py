"""Notes the nn.Module of each FX node, which PyTorch knows and leaves out of its dumps."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

# What stands between the names in "L['self']._modules['layers'][0]" or "getattr(G['net'].layers, '0')".
PLUMBING = {"L", "G", "getattr", "_modules", "_orig_mod", "__dict__"}
# The model itself. Dynamo calls one of torch.nn's own classes "fn".
ROOTS = {(0, "self"), (0, "fn")}


def path_of(source: str) -> str:
    parts = [part for part in re.findall(r"\w+", source) if part not in PLUMBING]
    roots = [place for place, part in enumerate(parts) if part == "__self__" or (place, part) in ROOTS]
    return ".".join(parts[max(roots, default=-1) + 1 :])


def module_of(node: Any) -> str | None:
    """None for a node that a pass made, and left without a history."""
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack")
    if stack:
        return path_of(str(list(stack.values())[-1][0]))
    return "" if node.meta.get("stack_trace") and node.meta.get("partitioner_tag") != "is_backward" else None


def noting_modules(write_graph: Callable[..., None]) -> Callable[..., None]:
    """Wraps DebugFormatter.fx_graph_transformed, to write a further file beside its own."""

    @functools.wraps(write_graph)
    def write_both(formatter: Any, graph_module: Any, *arguments: Any) -> None:
        write_graph(formatter, graph_module, *arguments)
        calls = [node for node in graph_module.graph.nodes if node.op == "call_function"]
        known = {node.name: path for node in calls if (path := module_of(node)) is not None}
        if any(known.values()):
            text = json.dumps({"fusebench_modules": known})
            Path(formatter.filename("fusebench_modules.json")).write_text(text, encoding="utf-8")

    return write_both
