"""Measures each distinct rewrite of a graph, stores the choice, and makes the edits that win."""

from __future__ import annotations

import copy
import functools
import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch._inductor.fx_passes.post_grad import view_to_reshape
from torch.fx import Graph, GraphModule, Node

from fusebench.backend import process
from fusebench.backend.contest import Referee, has_room_for, source_of
from fusebench.backend.rewrites import attention, convolutions, matmuls, shared_input
from fusebench.backend.rewrites.rewrite import Rewrite, value_of
from fusebench.backend.rewrites.splicing import new_side, old_side, splice
from fusebench.backend.server import Server
from fusebench.backend.verdicts import Verdict, judge, stored_verdicts
from fusebench.runtime._tensors import View

Finder = Callable[[Graph], Iterator[Rewrite]]

# The finders of one round never meet the same nodes. Each round sees the edits of the one before.
ROUNDS: list[dict[str, Finder]] = [
    {
        "dense_causal_mask": attention.find_dense_causal_masks,
        "convolution_as_matmul": convolutions.find_convolutions_of_patches,
        "few_channels": convolutions.find_convolutions_of_few_channels,
    },
    {"repeated_heads": attention.find_repeated_heads, "cast_into_matmul": matmuls.find_casts_of_matmuls},
    {"shared_input": shared_input.find_shared_inputs},
]
# Of the budget that is left. The regions come later, and gain less.
SHARE = 0.5


def library_settings() -> dict[str, Any]:
    """Those of torch.backends that change what a library call runs."""
    paths = (
        "cuda.matmul.fp32_precision",
        "cudnn.conv.fp32_precision",
        "cudnn.benchmark",
        "cudnn.deterministic",
    )
    return {path: functools.reduce(getattr, path.split("."), torch.backends) for path in paths}


def view_of(node: Node) -> View:
    value = value_of(node)
    return View(0, value.dtype, tuple(value.shape), tuple(value.stride()), 0)


@dataclass
class Choice:
    """A rewrite with its repeats."""

    key: str
    old: GraphModule
    repeats: list[Rewrite] = field(default_factory=list)
    verdict: Verdict = Verdict()

    @functools.cached_property
    def new(self) -> GraphModule:
        return new_side(self.repeats[0])

    def size_bytes(self) -> int:
        return sum(
            view_of(node).extent_bytes() for node in (*self.repeats[0].operands(), *self.repeats[0].results())
        )

    def entry(self) -> dict[str, Any]:
        """For the referee."""
        rewrite, sources = self.repeats[0], []
        for side in (self.old, self.new):
            module = GraphModule(side, copy.deepcopy(side.graph))
            view_to_reshape(module)
            inputs = [value_of(node).detach() for node in module.graph.find_nodes(op="placeholder")]
            sources.append(source_of(module, inputs, is_inference=rewrite.backward is None))
        views = [view_of(node) for node in rewrite.operands()]
        normal = {"use": "read", "recipe": "normal", "low": 0, "high": 0}
        inputs = [
            normal
            | {
                "dtype": str(view.dtype).removeprefix("torch."),
                "bytes": view.extent_bytes(),
                "sizes": view.sizes,
                "strides": view.strides,
            }
            for view in views
        ]
        narrowest = min(value_of(node).itemsize for node in (*rewrite.operands(), rewrite.output))
        return {
            "sources": sources,
            "inputs": inputs,
            "mutated": [],
            "narrowest": narrowest,
            "settings": library_settings(),
        }


class Rewriter:
    def __init__(self, module: GraphModule, server: Server, setup: str) -> None:
        self.module, self.server = module, server
        self.setup = f"{setup} {library_settings()}"
        self.allowance = process.Allowance(SHARE)
        self.referee: Referee | None = None
        self.records: list[dict[str, Any]] = []

    def find(self, finders: dict[str, Finder]) -> list[Choice]:
        """The costliest first."""
        choices: dict[str, Choice] = {}
        for name in sorted(finders.keys() - process.rewrites_off()):
            for rewrite in finders[name](self.module.graph):
                if value_of(rewrite.output).device != self.server.device:
                    continue
                old = old_side(rewrite)
                text = old.print_readable(print_output=False, include_stride=True)
                content = f"{self.setup} {rewrite.room_bytes} {text}"
                key = f"{name}_{hashlib.sha256(content.encode()).hexdigest()[:16]}"
                choices.setdefault(key, Choice(key, old)).repeats.append(rewrite)
        return sorted(choices.values(), key=lambda each: each.size_bytes() * len(each.repeats), reverse=True)

    def measure(self, choices: list[Choice]) -> None:
        self.referee = self.referee or Referee(self.server.device)
        held, entries = [], []
        for choice in choices:
            try:
                entries.append(choice.entry())
                held.append(choice)
            except Exception as error:
                process.log.info("Inductor cannot compile %s alone", choice.key, exc_info=True)
                choice.verdict = Verdict(
                    reason=f"Inductor cannot compile it alone: {error!s:.200}", isFinal=True
                )
        for choice, result in zip(held, self.referee.hold(entries, self.allowance), strict=False):
            room_bytes = choice.repeats[0].room_bytes
            choice.verdict = judge(result, choice.size_bytes(), is_final=True, room_bytes=room_bytes)

    def decide(self, choices: list[Choice]) -> None:
        if process.keep() == "native":
            verdicts = {each.key: Verdict("native", "FUSEBENCH_KEEP is native.", True) for each in choices}
        else:
            verdicts = stored_verdicts(self.server.ask("find", regions=[each.key for each in choices]))
        for choice in choices:
            choice.verdict = verdicts.get(choice.key, choice.verdict)
        waiting = [
            each
            for each in choices
            if not each.verdict.isFinal and has_room_for(self.server.device, each.size_bytes())
        ]
        if waiting and self.allowance.seconds() > process.FEWEST_SECONDS:
            with self.allowance.spending():
                self.measure(waiting)

    def edit(self, choices: list[Choice]) -> None:
        replaced: dict[Node, Node] = {}
        for choice in (each for each in choices if each.verdict.kept == "native"):
            for rewrite in choice.repeats:
                # One rewrite's result may be the next one's input.
                rewrite.inputs = [replaced.get(node, node) for node in rewrite.inputs]
                replaced |= splice(rewrite, choice.new)

    def run(self) -> bool:
        """Whether every choice is final."""
        text = self.module.print_readable(print_output=False, include_stride=True)
        try:
            for choices in filter(None, map(self.find, ROUNDS)):
                self.decide(choices)
                for each in choices:
                    nodes = [each.repeats[0].call, *filter(None, [each.repeats[0].backward])]
                    self.records.append(
                        each.verdict.record(each.key, nodes, len(each.repeats), self.server.device_model)
                    )
                self.edit(choices)
        finally:
            self.module.recompile()
            if self.referee is not None:
                self.referee.child.close()
        if self.records:
            name = f"joint_graph_{hashlib.sha256((self.setup + text).encode()).hexdigest()[:8]}"
            graph = {
                "model": process.model_name(),
                "name": name,
                "transformed": text,
                "regions": self.records,
            }
            self.server.ask("store", graphs=[graph])
        return all(record["isFinal"] for record in self.records)
