"""Gives fused attention its mask as a flag, and its keys and values without repeats."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch.fx import Graph, Node

from fusebench.backend.graph_text import is_static
from fusebench.backend.rewrites.masks import Shape, shape_of
from fusebench.backend.rewrites.rewrite import Rewrite, arguments_of, only_user, op_name, results_of, value_of

KERNELS = ("cudnn_attention", "efficient_attention", "flash_attention", "flash_attention_for_cpu")
FORWARDS = {f"_scaled_dot_product_{kernel}" for kernel in KERNELS}
RESHAPES = ("view", "_unsafe_view", "reshape")
CAST = "convert_element_type"


@dataclass
class Attention:
    call: Node
    operands: list[Node]  # The queries, keys and values.
    mask: Node | None
    is_causal: bool
    scale: float | None
    output: Node
    backward: Node | None
    gradients: dict[int, Node]


def readers_of(node: Node) -> set[Node]:
    """Through aliases."""
    return {
        reader
        for user in node.users
        for reader in (readers_of(user) if op_name(user) in ("alias", "detach") else [user])
    }


def read_attention(call: Node) -> Attention:
    """Raises LookupError unless its other results serve nothing but one backward."""
    given, results = arguments_of(call), results_of(call)
    operands = [given["query"], given["key"], given["value"]]
    readers = {
        reader for position, result in results.items() if position > 0 for reader in readers_of(result)
    }
    backward = next(iter(readers), None)
    is_plain = given["dropout_p"] == 0 and all(is_static(value_of(each)) for each in call.all_input_nodes)
    if not is_plain or len(readers) > 1 or (backward and op_name(backward) != f"{op_name(call)}_backward"):
        raise LookupError(call)
    gradients = results_of(backward) if backward else {}
    if backward and (list(backward.args[1:4]) != operands or max(gradients, default=0) > 2):
        raise LookupError(call)
    mask = given.get("attn_bias", given.get("attn_mask"))
    return Attention(
        call, operands, mask, given["is_causal"], given["scale"], results[0], backward, gradients
    )


def attentions_in(graph: Graph) -> Iterator[Attention]:
    for node in [each for each in graph.nodes if op_name(each) in FORWARDS]:
        with contextlib.suppress(LookupError):
            yield read_attention(node)


def attend(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None = None,
    *,
    is_causal: bool,
    scale: float | None,
) -> torch.Tensor:
    """PyTorch chooses the kernel anew."""
    key, value = key.to(query.dtype), value.to(query.dtype)
    batch, heads, length, width = query.shape
    is_grouped = key.shape[1] != heads
    if (
        is_grouped
        and length == 1
        and not is_causal
        and (mask is None or mask.stride(1) == 0 or mask.shape[1] == 1)
    ):
        # A group's heads are then rows of one query, which every kernel takes with a mask.
        rows = query.reshape(batch, key.shape[1], -1, width)
        shared = None if mask is None else mask[:, :1]
        return F.scaled_dot_product_attention(rows, key, value, shared, scale=scale).reshape(
            batch, heads, 1, -1
        )
    return F.scaled_dot_product_attention(
        query, key, value, mask, is_causal=is_causal, scale=scale, enable_gqa=is_grouped
    )


def find_dense_causal_masks(graph: Graph) -> Iterator[Rewrite]:
    shape_once = functools.cache(shape_of)
    for each in attentions_in(graph):
        queries, keys = (value_of(operand).shape[-2] for operand in each.operands[:2])
        shape = Shape.OTHER if each.mask is None else shape_once(each.mask, queries, keys)
        if shape is not Shape.OTHER:
            function = functools.partial(
                attend, is_causal=each.is_causal or shape is Shape.CAUSAL, scale=each.scale
            )
            yield Rewrite(function, each.operands, each.output, each.call, each.backward, each.gradients)


def before_repeating(node: Node) -> Node | None:
    """The tensor of which each head comes several times in a row here, perhaps in another type."""
    reshaped = node.args[0] if op_name(node) == CAST else node
    source = reshaped
    for names in (RESHAPES, ("clone",), ("expand",), ("unsqueeze",)):
        if op_name(source) not in names:
            return None
        step, source = source, source.args[0]
    few, many = value_of(source).shape, value_of(reshaped).shape
    if len(few) != 4 or len(many) != 4 or step.args[1] % 5 != 2 or few[1] >= many[1]:
        return None
    repeated = (few[0], few[1], many[1] // few[1], *few[2:])
    return source if value_of(reshaped.args[0]).shape == repeated and many[2:] == few[2:] else None


def summed_over_repeats(gradient: Node, source: Node) -> Node | None:
    sizes = value_of(source).shape
    groups = only_user(only_user(gradient, CAST) or gradient, *RESHAPES)
    if groups is None or value_of(groups).shape != (
        *sizes[:2],
        value_of(gradient).shape[1] // sizes[1],
        *sizes[2:],
    ):
        return None
    total = only_user(groups, "sum")
    if total is None or arguments_of(total).get("dim") != [2]:
        return None
    result = only_user(total, "squeeze", *RESHAPES) or total
    return (
        result
        if (value_of(result).shape, value_of(result).dtype) == (sizes, value_of(source).dtype)
        else None
    )


def find_repeated_heads(graph: Graph) -> Iterator[Rewrite]:
    for each in attentions_in(graph):
        key, value = map(before_repeating, each.operands[1:])
        if key is None or value is None or value_of(key).shape[1] != value_of(value).shape[1]:
            continue
        if each.mask is not None and (each.is_causal or value_of(each.mask).dim() != 4):
            continue
        inputs = [each.operands[0], key, value, *([each.mask] if each.mask else [])]
        found = {
            position: summed_over_repeats(gradient, inputs[position]) if position > 0 else gradient
            for position, gradient in each.gradients.items()
        }
        gradients = {position: gradient for position, gradient in found.items() if gradient is not None}
        if len(gradients) == len(found):
            function = functools.partial(attend, is_causal=each.is_causal, scale=each.scale)
            yield Rewrite(function, inputs, each.output, each.call, each.backward, gradients)
