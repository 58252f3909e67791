"""A matmul that can take in the cast after it."""

from __future__ import annotations

import functools
from collections.abc import Iterator

import torch
from torch.fx import Graph, Node

from fusebench.backend.graph_text import is_static
from fusebench.backend.rewrites.rewrite import Rewrite, are_in_same_phase, op_name, value_of


def multiply_into_f32(left: torch.Tensor, right: torch.Tensor, *, is_transposed: bool) -> torch.Tensor:
    product = torch.mm(left, right, out_dtype=torch.float32)
    return product.t() if is_transposed else product


def past_transposes(node: Node) -> Node:
    while op_name(node) == "permute":
        node = node.args[0]
    return node


def input_gradient_beside(call: Node, rewritten: set[Node]) -> Node | None:
    """If it is smaller than the weight's gradient, which `call` makes.

    It frees the weight's 16-bit copy, whose room the wider gradient needs. A language model peaks there.
    """

    def is_smaller(node: Node) -> bool:
        return is_static(value_of(node)) and value_of(node).numel() < value_of(call).numel()

    readers = [user for operand in call.all_input_nodes for user in past_transposes(operand).users]
    later = [each for each in readers if op_name(each) == "mm" and each > call and each not in rewritten]
    smaller = [each for each in later if are_in_same_phase(each, call) and is_smaller(each)]
    return min(smaller, default=None)


def casts_of_matmuls(graph: Graph) -> Iterator[Rewrite]:
    for cast in [
        each for each in graph.output_node().all_input_nodes if op_name(each) == "convert_element_type"
    ]:
        call, is_transposed = cast.args[0], False
        while op_name(call) == "permute" and len(call.users) == 1:
            call, is_transposed = call.args[0], is_transposed != (call.args[1][0] % 2 == 1)
        if call.target is not torch.ops.aten.mm.default or len(call.users) > 1 or len(cast.users) > 1:
            continue
        product = value_of(call)
        widens = product.dtype in (torch.bfloat16, torch.float16) and value_of(cast).dtype == torch.float32
        if widens and product.is_cuda and all(is_static(value_of(each)) for each in call.args):
            yield Rewrite(
                functools.partial(multiply_into_f32, is_transposed=is_transposed), list(call.args), cast, call
            )


def find_casts_of_matmuls(graph: Graph) -> Iterator[Rewrite]:
    """As of a weight's gradient under autocast. A cast that is not returned is fused with its reader."""
    rewrites = list(casts_of_matmuls(graph))
    rewritten = {each.call for each in rewrites}
    for rewrite in rewrites:
        rewrite.follows = input_gradient_beside(rewrite.call, rewritten)
        yield rewrite
