"""Graphs in which native calls stand for regions, and graphs of one region alone."""

from __future__ import annotations

import operator
from typing import Any

import torch
from torch._inductor.virtualized import V
from torch.fx import Graph, GraphModule, Node

from fusebench.backend.cutting import SEED, Site, has_side_effect, is_cache_write, is_write_into_input
from fusebench.backend.native_call import NativeSide
from fusebench.backend.regions import Region
from fusebench.runtime._tensors import View


def fake_tensor(view: View, device: torch.device) -> torch.Tensor:
    with V.fake_mode:
        return torch.empty_strided(view.sizes, view.strides, dtype=view.dtype, device=device)


def order_of(view: View, strides: tuple[int, ...]) -> list[int]:
    return sorted((i for i, size in enumerate(view.sizes) if size > 1), key=strides.__getitem__)


class Replacer:
    """Copies a graph. A node keeps its place, unless a region or its first user needs it earlier."""

    def __init__(self, sites: list[tuple[Site, NativeSide]]) -> None:
        self.owners = {root: (site, side) for site, side in sites for root in site.roots}
        self.graph = Graph()
        self.copies: dict[Node, Node] = {}
        self.calls: dict[int, Node] = {}

    def operands_of(self, node: Node) -> list[Node]:
        if node not in self.owners:
            return list(node.all_input_nodes)
        return [each.args[0] if each.target is SEED else each for each in self.owners[node][0].inputs]

    def needed_in(self, graph: Graph) -> set[Node]:
        waiting = [
            node for node in graph.nodes if node.op in ("placeholder", "output") or has_side_effect(node)
        ]
        needed = set(waiting)
        while waiting:
            operands = set(self.operands_of(waiting.pop())) - needed
            needed |= operands
            waiting += operands
        return needed

    def add_call(self, site: Site, side: NativeSide) -> None:
        seeds = {position: each.args[1] for position, each in enumerate(site.inputs) if each.target is SEED}
        operands = tuple(self.copies[each] for each in self.operands_of(site.roots[0]))
        call = self.graph.call_function(side.lowering(seeds), operands)
        call.meta = {"val": [node.meta["val"] for node in site.outputs]}
        self.copies |= dict.fromkeys(site.roots, call)
        self.copies |= {root: self.copies[root.args[0]] for root in site.roots if is_cache_write(root)}
        for position, (node, view) in enumerate(zip(site.outputs, side.region.outputs, strict=True)):
            result = self.copies[node] = self.graph.create_node(
                "call_function", operator.getitem, (call, position), name=node.name
            )
            result.meta = dict(node.meta)
            # Inductor pads only what it may still lay out, and would copy the rest to the traced strides.
            if order_of(view, view.strides) == order_of(view, node.meta["val"].stride()):
                result.meta["val"] = fake_tensor(view, side.device)

    def add(self, wanted: Node) -> None:
        waiting = [wanted]
        while waiting:
            node = waiting.pop()
            if node in self.copies:
                continue
            if missing := [each for each in self.operands_of(node) if each not in self.copies]:
                waiting += [node, *reversed(missing)]
            elif node in self.owners:
                self.add_call(*self.owners[node])
            else:
                self.copies[node] = self.graph.node_copy(node, self.copies.__getitem__)

    def replace(self, module: GraphModule) -> GraphModule:
        needed = self.needed_in(module.graph)
        # A region runs where its last value was computed. Its writes into inputs come later in the graph.
        places = {
            next((root for root in reversed(site.roots) if not is_write_into_input(root)), site.roots[-1])
            for site, _ in self.owners.values()
            if not needed.isdisjoint(site.roots)
        }
        for node in module.graph.nodes:
            if node in places or (node in needed and node not in self.owners):
                self.add(node)
        replaced = GraphModule(module, self.graph)
        replaced.meta = module.meta
        return replaced


def region_alone(
    region: Region, device: torch.device, side: NativeSide | None = None
) -> tuple[GraphModule, list[Any]]:
    """With its example inputs. Without a side, it has its ATen nodes."""
    site, graph = region.example, Graph()
    inputs = [graph.placeholder(f"input_{position}") for position in range(len(region.inputs))]
    for node, view in zip(inputs, region.inputs, strict=True):
        node.meta["val"] = fake_tensor(view, device)
    if side is None:
        copies = dict(zip(site.inputs, inputs, strict=True))
        for node in (each for each in site.inputs if each.target is SEED):
            copies[node] = graph.call_function(SEED, (copies[node], 0))
            copies[node].meta = dict(node.meta)
        for node in site.nodes:
            copies[node] = graph.node_copy(node, copies.__getitem__)
        outputs = [copies[node] for node in site.outputs]
    else:
        call = graph.call_function(side.lowering({}), tuple(inputs))
        call.meta["val"] = [node.meta["val"] for node in site.outputs]
        outputs = [
            graph.call_function(operator.getitem, (call, position)) for position in range(len(region.outputs))
        ]
    for node, view in zip(outputs, region.outputs, strict=True):
        node.meta["val"] = fake_tensor(view, device)
    output = graph.output(tuple(outputs))
    output.meta["user_visible_output_idxs"] = list(range(len(outputs)))
    output.meta["original_output_strides"] = [view.strides for view in region.outputs]
    return GraphModule({}, graph), [node.meta["val"] for node in inputs]
