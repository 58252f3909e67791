"""Attention with few queries, as in decoding, written as sums that the native compiler can take.

It then belongs to a region, whose other side still has the library's call and the copies before that.
"""

from __future__ import annotations

import functools

import torch
from torch._inductor.fx_passes.post_grad import view_to_reshape
from torch.fx import GraphModule, Node

from fusebench.backend import process
from fusebench.backend.rewrites.attention import FORWARDS, read_attention
from fusebench.backend.rewrites.rewrite import Rewrite, op_name, value_of
from fusebench.backend.rewrites.splicing import new_side

# With more, tensor cores do better than sums.
MOST_QUERIES = 4
# Above this, reading a head of the keys again for each query costs more than the launch that joins results.
MOST_REREAD_BYTES = 32 << 20
MOST_SUMS_IN_A_THREAD = 8


def sum_products(rows: torch.Tensor, matrix: torch.Tensor, dim: int) -> torch.Tensor:
    """The rows lie along the third dimension. Separate sums fuse into a kernel that loads the matrix once."""
    count, wide = rows.shape[2], matrix.float()
    if 1 < count <= MOST_SUMS_IN_A_THREAD and count * matrix.nbytes > MOST_REREAD_BYTES:
        return torch.stack([(rows[:, :, row] * wide).sum(dim) for row in range(count)], 2)
    return (rows * wide[:, :, None]).sum(dim)


def attend_by_sums(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None = None,
    *,
    scale: float | None,
) -> torch.Tensor:
    batch, heads, length, width = query.shape
    rows = query.float().reshape(batch, key.shape[1], -1, 1, width)  # A head of the keys may serve several.
    scores = sum_products(rows, key, -1).view(batch, heads, length, -1)
    scores = scores * (width**-0.5 if scale is None else scale)
    scores = scores if mask is None else scores + mask
    # With these bounds, a query that sees no key gives 0, as in PyTorch.
    weights = (scores - scores.amax(-1, keepdim=True).clamp(min=torch.finfo(torch.float32).min)).exp()
    weights = weights / weights.sum(-1, keepdim=True).clamp(min=1)
    sums = sum_products(weights.view(*rows.shape[:3], -1, 1), value, -2)
    return sums.view(batch, heads, length, -1).to(query.dtype)


def rewrite_of(call: Node) -> Rewrite | None:
    if op_name(call) not in FORWARDS or "few_queries" in process.rewrites_off():
        return None
    try:
        attention = read_attention(call)
    except LookupError:
        return None
    query = value_of(attention.operands[0])
    if attention.backward or attention.is_causal or query.shape[2] > MOST_QUERIES or query.itemsize > 4:
        return None
    inputs = [*attention.operands, *([attention.mask] if attention.mask else [])]
    return Rewrite(functools.partial(attend_by_sums, scale=attention.scale), inputs, attention.output, call)


def has_few_queries(node: Node) -> bool:
    return rewrite_of(node) is not None


def as_sums(call: Node) -> tuple[GraphModule, list[Node]]:
    """A graph that gives the call's first result, and the operands that it takes."""
    rewrite = rewrite_of(call)
    assert rewrite is not None
    module = new_side(rewrite)
    view_to_reshape(module)
    return module, rewrite.inputs
