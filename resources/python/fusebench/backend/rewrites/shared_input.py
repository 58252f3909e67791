"""Matmuls that share their left operand, as those of queries, keys and values do, become one.

Their results are then slices of one tensor. A backward that saved one would keep them all, so this is
only for inference.
"""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable, Iterator

import torch
from torch.fx import Graph, Node

from fusebench.backend.graph_text import bytes_of, is_static
from fusebench.backend.rewrites.attention import CAST, FORWARDS, RESHAPES
from fusebench.backend.rewrites.rewrite import VIEWS, Rewrite, op_name, value_of

# With fewer, the time is that of reading the weights, and joining them would read them again.
FEWEST_ROWS = 64
# Of the graph's inputs, which are alive at its peak: by this much the joined weights may raise it.
PEAK_SHARE = 0.01


def multiply_joined(source: torch.Tensor, *operands: torch.Tensor, has_biases: bool) -> list[torch.Tensor]:
    biases, weights = (operands[::2], operands[1::2]) if has_biases else ((), operands)
    length, widths = len(weights[0]), [each.shape[1] for each in weights]
    # One launch copies them all.
    joined = torch.cat([*(each.t().flatten() for each in weights), *biases])
    end = sum(widths) * length
    left = source.to(joined.dtype).reshape(-1, length)
    right = joined[:end].view(-1, length).t()
    product = torch.addmm(joined[end:], left, right) if has_biases else left @ right
    return list(product.split(widths, 1))


def source_of(left: Node) -> Node:
    """Each call has a cast and a reshape of its own."""
    left = left.args[0] if op_name(left) in RESHAPES else left
    return left.args[0] if op_name(left) == CAST else left


def is_weight(node: Node) -> bool:
    return node.op == "placeholder" or (op_name(node) in (CAST, "permute") and is_weight(node.args[0]))


def takes_any_strides(node: Node) -> bool:
    """Whether its readers do, also through views that only split and reorder dimensions."""

    def takes(user: Node) -> bool:
        if op_name(user) in VIEWS:
            splits = op_name(user) == "permute" or (
                value_of(node).is_contiguous()
                and value_of(node).shape[-1] % value_of(user).shape[-1] == 0
                and value_of(user).dim() > value_of(node).dim()
            )
            return splits and takes_any_strides(user)
        is_pointwise = bool(op_name(user)) and torch.Tag.pointwise in user.target.tags
        return is_pointwise or op_name(user) in (CAST, *FORWARDS)

    return all(map(takes, node.users))


def can_be_joined(call: Node) -> bool:
    if call.target not in (torch.ops.aten.mm.default, torch.ops.aten.addmm.default) or call.kwargs:
        return False
    *bias, _, weight = call.args
    if not all(is_static(value_of(each)) for each in call.args) or not all(map(is_weight, (*bias, weight))):
        return False
    rows, columns = value_of(call).shape
    # Each slice must begin at a multiple of 16 bytes.
    is_regular = columns % 8 == 0 and all(value_of(each).shape == (columns,) for each in bias)
    return is_regular and rows >= FEWEST_ROWS and takes_any_strides(call)


def bytes_held_by(calls: list[Node]) -> int:
    """The left operand that they share, and their results."""
    return bytes_of([calls[0].args[-2], *calls])


def find_room(graph: Graph) -> Callable[[list[Node]], int]:
    """For the joined weights of some calls. They die at once, so they may fill what a larger matmul needs."""
    matmuls = [each for each in graph.nodes if op_name(each) in ("mm", "addmm")]
    most = max((bytes_held_by([each]) for each in matmuls), default=0)
    slack = int(PEAK_SHARE * bytes_of(graph.find_nodes(op="placeholder")))
    return lambda calls: max(most - bytes_held_by(calls), 0) + slack


def find_shared_inputs(graph: Graph) -> Iterator[Rewrite]:
    if any("tangent" in node.name for node in graph.find_nodes(op="placeholder")):
        return
    groups, room_for = collections.defaultdict(list), find_room(graph)
    for call in filter(can_be_joined, graph.nodes):
        left = call.args[-2]
        groups[source_of(left), value_of(left).shape, value_of(left).dtype, call.target].append(call)
    for (source, *_), calls in groups.items():
        operands = [each for call in calls for each in (*call.args[:-2], call.args[-1])]
        if len(calls) > 1 and len({source, *operands}) == 1 + len(operands):
            function = functools.partial(multiply_joined, has_biases=len(calls[0].args) == 3)
            yield Rewrite(
                function,
                [source, *operands],
                calls[0],
                calls[0],
                siblings=calls[1:],
                room_bytes=room_for(calls),
            )
