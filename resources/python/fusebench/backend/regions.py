"""A graph's distinct regions. A region's key is its content, so twelve layers cost one search."""

from __future__ import annotations

import hashlib
import operator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import Node

from fusebench.backend.cutting import SEED, Cutter, Site, has_side_effect, is_cache_write
from fusebench.backend.few_queries import as_sums, has_few_queries
from fusebench.backend.graph_text import GraphText, bytes_of
from fusebench.backend.layouts import Layouts
from fusebench.backend.server import Server
from fusebench.backend.verdicts import room_beside
from fusebench.runtime._tensors import View


@dataclass(eq=False)
class Region:
    key: str
    text: str
    inputs: list[View]
    outputs: list[View]
    mutated: list[int]  # Positions among the inputs.
    donated: list[int]  # Those that nothing seems to need afterwards.
    room_bytes: int  # That the native side may take beyond Inductor's.
    example: Site
    sites: list[Site] = field(default_factory=list)  # Those that no other region has taken over.

    def size_bytes(self) -> int:
        return sum(view.extent_bytes() for view in (*self.inputs, *self.outputs))

    def cost(self) -> int:
        return self.size_bytes() * len(self.sites)

    def message(self) -> dict[str, Any]:
        return {"name": self.key, "readable": self.text, "donated": self.donated}


def write(text: GraphText, node: Node) -> None:
    if has_few_queries(node):
        text.names[node] = text.add_graph(*as_sums(node))
    elif node.target is operator.getitem and has_few_queries(node.args[0]):
        text.names[node] = text.names[node.args[0]]
    elif is_cache_write(node):
        text.add_write(node)
    else:
        text.add(node)


def compilable_among(candidates: list[Node], server: Server, settings: dict[str, str]) -> set[Node]:
    text = GraphText()
    for node in candidates:
        for operand in (each for each in node.all_input_nodes if each not in text.names):
            text.names[operand] = text.add_input(operand.meta["val"], operand.meta["val"].stride())
        write(text, node)
    opaque = set(server.ask("survey", readable=text.finish([]), settings=settings))
    return {node for node in candidates if text.names[node] not in opaque}


def view_of(node: Node, layouts: Layouts) -> View:
    if node.target is SEED:
        return View(0, torch.int64, (1,), (1,), 0)
    value, strides = node.meta["val"], layouts.stored[node].strides
    assert strides is not None
    return View(0, value.dtype, tuple(value.shape), strides, 0)


def region_of(site: Site, layouts: Layouts, cutter: Cutter, setup: str, room_bytes: int) -> Region:
    inputs, outputs = ([view_of(node, layouts) for node in nodes] for nodes in (site.inputs, site.outputs))
    text = GraphText()
    for node, view in zip(site.inputs, inputs, strict=True):
        text.names[node] = text.add_input(
            torch.empty(view.sizes, dtype=view.dtype, device="meta"), view.strides
        )
        if node.target is SEED:
            text.names[node] = text.add_line("seed", ': "i64[]"', f"torch.ops.{SEED}({text.names[node]}, 0)")
    for node in site.nodes:
        write(text, node)
    whole = text.finish(
        [text.laid_out(node, view.strides) for node, view in zip(site.outputs, outputs, strict=True)]
    )

    def is_dead(node: Node) -> bool:
        is_ours = node in layouts.donated or (
            node.op == "call_function" and node.target is not SEED and layouts.stored[node].is_new
        )
        last = cutter.order[site.roots[-1]]
        return is_ours and all(
            cutter.order[taker] <= last for taker in cutter.takers_of(node, set(site.roots))
        )

    mutated = [site.inputs.index(node.args[0]) for node in site.roots if has_side_effect(node)]
    donated = [
        position for position, node in enumerate(site.inputs) if is_dead(node) and position not in mutated
    ]
    key = "region_" + hashlib.sha256(f"{setup} {room_bytes} {donated} {whole}".encode()).hexdigest()[:16]
    return Region(key, whole, inputs, outputs, mutated, donated, room_bytes, site)


def regions_of(sites: list[Site], layouts: Layouts, cutter: Cutter, setup: str) -> list[Region]:
    """`setup` is all else that a contest depends on."""
    regions: dict[str, Region] = {}
    room_bytes = room_beside(bytes_of(node for node in cutter.order if node.op == "placeholder"))
    for site in sites:
        if site.inputs:
            region = region_of(site, layouts, cutter, setup, room_bytes)
            regions.setdefault(region.key, region).sites.append(site)
    return list(regions.values())
