"""Which values Inductor stores, and with what strides, by a rehearsal of its lowering.

A region begins and ends only where Inductor has a buffer. So its two sides do the same work, and the rest
of the graph stays as it would have been.
"""

from __future__ import annotations

import collections
from dataclasses import dataclass
from typing import Any

import torch
from torch._inductor import config, ir
from torch._inductor.graph import GraphLowering
from torch._inductor.virtualized import V
from torch.fx import GraphModule, Node

from fusebench.backend.graph_text import is_static
from fusebench.runtime._tensors import ALIGNMENT_BYTES


@dataclass(frozen=True)
class Stored:
    strides: tuple[int, ...] | None  # Nothing if our kernels cannot take it as it lies.
    is_new: bool  # If not, it is a view of an earlier node's buffer.
    is_pointwise: bool
    is_in_concatenation: bool  # It is written straight into a part of another buffer.
    is_template: bool


@dataclass
class Layouts:
    stored: dict[Node, Stored]  # The other nodes are computed anew wherever they are used.
    channels_last: set[Node]
    optimizes_layouts: bool
    donated: set[Node]


class Rehearsal(GraphLowering):  # type: ignore[misc]
    def __init__(self, module: GraphModule, **keywords: Any) -> None:
        super().__init__(module, **keywords)
        self.results: dict[Node, Any] = {}

    def run_node(self, node: Node) -> Any:
        result = self.results[node] = super().run_node(node)
        return result


def buffer_of(result: Any) -> Any:
    while isinstance(result, (ir.MutableBox, ir.BaseView)):
        result = result.data
    return result if isinstance(result, ir.Buffer) and isinstance(result.layout, ir.Layout) else None


def strides_of(node: Node, result: Any, is_new: bool) -> tuple[int, ...] | None:
    value = node.meta["val"]
    if not ir.is_storage_and_layout(result):  # Such as a reshape of a reduction's result.
        return tuple(torch.empty(value.shape, device="meta").stride()) if is_new else None
    layout = ir.as_storage_and_layout(result, freeze=False)[1]
    if not all(getattr(each, "is_number", True) for each in (*layout.stride, layout.offset)):
        return None
    is_aligned = int(layout.offset) * value.dtype.itemsize % ALIGNMENT_BYTES == 0
    needs_alignment = value.device.type == "cuda" and value.numel() > 1
    if not needs_alignment or (is_aligned and result.get_name() not in V.graph.unaligned_buffers):
        return tuple(map(int, layout.stride))
    return None


def copies_for_library_calls(graph: Rehearsal) -> dict[Node, Any]:
    """A call that needs certain strides, as a convolution does, has its operand stored under no node."""
    owned = {id(buffer_of(result)) for result in graph.results.values()}
    unstored = {
        result.data.data.inner_fn: node
        for node, result in graph.results.items()
        if isinstance(result, ir.TensorBox)
        and isinstance(result.data, ir.StorageBox)
        and isinstance(result.data.data, ir.Pointwise)
    }
    copies = collections.defaultdict(list)
    for buffer in (
        each for each in graph.buffers if isinstance(each, ir.ComputedBuffer) and id(each) not in owned
    ):
        node = unstored.get(buffer.data.inner_fn)
        if (
            node is not None
            and len(node.users) == 1
            and type(buffer.layout) in (ir.FixedLayout, ir.FlexibleLayout)
        ):
            copies[node].append(buffer)
    return {node: ir.TensorBox.create(buffers[0]) for node, buffers in copies.items() if len(buffers) == 1}


def rehearse(module: GraphModule, keywords: dict[str, Any]) -> Layouts:
    graph = Rehearsal(module, **keywords)
    stored: dict[Node, Stored] = {}
    seen: set[int] = set()
    with V.set_graph_handler(graph), V.set_extern_kernel_nodes([]), config.patch({"trace.enabled": False}):
        graph.run(*keywords["example_inputs"])
        for node, result in (graph.results | copies_for_library_calls(graph)).items():
            buffer, value = buffer_of(result), node.meta.get("val")
            if buffer is None or not isinstance(value, torch.Tensor):
                continue
            is_new = id(buffer) not in seen
            seen.add(id(buffer))
            stored[node] = Stored(
                strides_of(node, result, is_new) if is_static(value) else None,
                is_new,
                is_pointwise=isinstance(buffer, ir.ComputedBuffer) and isinstance(buffer.data, ir.Pointwise),
                is_in_concatenation=isinstance(buffer.layout, ir.NonOwningLayout),
                is_template=isinstance(buffer, ir.TemplateBuffer),
            )
    placeholders = module.graph.find_nodes(op="placeholder")
    donated = {placeholders[i] for i in graph.bw_donated_idxs or ()} if keywords.get("is_backward") else set()
    return Layouts(stored, set(graph.nodes_prefer_channels_last), graph.layout_opt, donated)
