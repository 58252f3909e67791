"""What a finder gives, and the means to read ATen nodes."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import Node

VIEWS = ("view", "_unsafe_view", "reshape", "permute")


@dataclass
class Rewrite:
    """`function` of the inputs equals `output`, up to rounding. Autograd derives its backward."""

    function: Callable[..., Any]
    inputs: list[Node]
    output: Node
    call: Node  # The library call that it replaces.
    backward: Node | None = None  # Its first argument is the output's gradient.
    gradients: dict[int, Node] = field(default_factory=dict)  # By the position of their input.
    # Further outputs. The function then gives a list, of slices whose strides their readers must take.
    siblings: list[Node] = field(default_factory=list)
    follows: Node | None = None  # A later node, after which the new side runs.
    room_bytes: int = 0  # What the new side may hold beyond a contest's limit, since the graph has room.

    def operands(self) -> list[Node]:
        return [*self.inputs, *([self.backward.args[0]] if self.backward else [])]

    def results(self) -> list[Node]:
        return [self.output, *self.siblings, *self.gradients.values()]


def value_of(node: Node) -> Any:
    return node.meta["val"]


def op_name(node: Any) -> str:
    """Empty for anything but a call of an ATen op or a primitive."""
    is_op = isinstance(node, Node) and isinstance(node.target, torch._ops.OpOverload)
    return str(node.target._opname) if is_op and node.target.namespace in ("aten", "prims") else ""


def arguments_of(node: Node) -> dict[str, Any]:
    """By the names of its schema, with the defaults."""
    schema = node.target._schema.arguments
    given = dict(zip((each.name for each in schema), node.args, strict=False)) | dict(node.kwargs)
    return {each.name: each.default_value for each in schema} | given


def results_of(call: Node) -> dict[int, Node]:
    """Those that something reads. Raises LookupError if one is taken twice."""
    taken = [user for user in call.users if user.users]
    results = {user.args[1]: user for user in taken if user.target is operator.getitem}
    if len(results) != len(taken):
        raise LookupError(call)
    return results


def are_in_same_phase(first: Node, second: Node) -> bool:
    """Both of a joint graph's forward, or both of its backward."""
    return bool(first.meta.get("partitioner_tag") == second.meta.get("partitioner_tag"))


def only_user(node: Node, *names: str) -> Node | None:
    users = list(node.users)
    return users[0] if len(users) == 1 and op_name(users[0]) in names else None


def ancestors(nodes: Iterable[Node], stops: Iterable[Node] = ()) -> list[Node]:
    """With the nodes themselves, in the graph's order, and without going past or including the stops."""
    stopping, found, waiting = set(stops), set(), list(nodes)
    while waiting:
        node = waiting.pop()
        if node not in found and node not in stopping:
            found.add(node)
            waiting += node.all_input_nodes
    return sorted(found)
