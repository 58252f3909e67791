"""Evaluates an attention mask that does not depend on the graph's inputs."""

from __future__ import annotations

import enum
import operator
from typing import Any

import torch
from torch._subclasses import FakeTensor
from torch.fx import Node
from torch.utils._python_dispatch import _disable_current_modes

from fusebench.backend.graph_text import is_static
from fusebench.backend.rewrites.rewrite import ancestors, op_name, value_of

# What PyTorch itself adds for "masked" where a kernel cannot take minus infinity.
MASKED = -65504
# It is evaluated in the host's memory.
MOST_ELEMENTS = 1 << 28


class Shape(enum.Enum):
    OPEN = enum.auto()
    CAUSAL = enum.auto()
    OTHER = enum.auto()


def constant_of(node: Node) -> torch.Tensor | None:
    """A literal of the user's code, as opposed to a parameter or a buffer."""
    is_literal = node.op == "get_attr" and node.target.startswith("_tensor_constant")
    tensor = getattr(node.graph.owning_module, node.target) if is_literal else None
    return tensor.constant if isinstance(tensor, FakeTensor) else tensor


def is_fixed(node: Node) -> bool:
    """Whether equal operands always give an equal value."""
    if node.op == "get_attr":
        return constant_of(node) is not None
    if not is_static(node.meta.get("val")):
        return False
    if node.target is operator.getitem:
        return True
    name = op_name(node)
    # The last two depend on what lies around their operand in memory.
    is_unsteady = not name or any(word in name for word in ("empty", "rand", "seed", "as_strided", "resize"))
    return not (
        is_unsteady or node.target._schema.is_mutable or torch.Tag.nondeterministic_seeded in node.target.tags
    )


def stored_elements(value: Any) -> int:
    return int(value.untyped_storage().nbytes() // value.itemsize) if isinstance(value, torch.Tensor) else 0


def evaluate(nodes: list[Node]) -> torch.Tensor:
    values: dict[Node, Any] = {}
    last_readers = {operand: node for node in nodes for operand in node.all_input_nodes}

    def on_host(term: Any) -> Any:
        if isinstance(term, torch.device):
            return torch.device("cpu")
        return values[term] if isinstance(term, Node) else term

    for node in nodes:
        if (constant := constant_of(node)) is not None:
            values[node] = constant.cpu()
            continue
        arguments, keywords = torch.fx.node.map_aggregate((node.args, node.kwargs), on_host)
        values[node] = node.target(*arguments, **keywords)
        for operand in (each for each in node.all_input_nodes if last_readers[each] is node):
            del values[operand]
    return values[nodes[-1]]


def shape_of(mask: Node, queries: int, keys: int) -> Shape:
    """Of a mask that is added to the scores."""
    nodes = ancestors([mask])
    if not all(is_fixed(node) and stored_elements(node.meta.get("val")) <= MOST_ELEMENTS for node in nodes):
        return Shape.OTHER
    if not value_of(mask).is_floating_point():
        return Shape.OTHER
    with _disable_current_modes(), torch._C._DisableAutocast():
        added = evaluate(nodes)
        added = added[tuple(slice(1 if stride == 0 else None) for stride in added.stride())]
        is_open = added == 0
        if is_open.all():
            return Shape.OPEN
        causal = torch.ones(queries, keys, dtype=torch.bool, device="cpu").tril()
        return Shape.CAUSAL if torch.where(causal, is_open, added <= MASKED).all() else Shape.OTHER
