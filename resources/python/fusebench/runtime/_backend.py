"""A backend for torch.compile: Inductor, but for the ATen graphs that equal one of ours.

Inductor compiles every graph, ours too. So its code is at hand for any call that ours cannot take, and the
two can be mixed: our forward hands over its tensors as Inductor's backward expects them.
"""

from __future__ import annotations

import collections
import logging
import operator
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import GraphModule, Node

from ._content import Binding, NoMatchError, content_of, evaluate_all, evaluate_text, text_of, value_of
from ._graph import Graph, UnfitError
from ._tensors import View

log = logging.getLogger(__package__)


def bind_symbols(module: GraphModule, graph: Graph) -> Binding:
    """The values that the module's symbolic sizes have in our plan."""
    placeholders = module.graph.find_nodes(op="placeholder")
    if len(placeholders) != graph.placeholders:
        raise NoMatchError("it has other inputs")
    pairs = []
    for node, parameter in zip(placeholders, graph.parameters, strict=False):
        value, view = node.meta.get("val"), parameter.get("view")
        if isinstance(value, torch.Tensor) and view is not None:
            pairs += [
                *zip(value.stride(), view.strides, strict=False),
                *zip(value.shape, view.sizes, strict=False),
            ]
        elif "number" in parameter:
            pairs.append((value, parameter["number"]))
    return {
        each.node.expr: own
        for each, own in pairs
        if isinstance(each, torch.SymInt) and each.node.expr.is_Symbol
    }


def check_stands_alone(module: GraphModule) -> None:
    """Some graphs must agree with others, which may be Inductor's."""
    for node in module.graph.nodes:
        name = str(node.target)
        if "c10d" in name or "symm_mem" in name:
            raise NoMatchError("it has collectives, whose order must be the same on every rank")
        saves_seeds = (
            "inductor_" in name and "seed" in name and any(user.op == "output" for user in node.users)
        )
        takes_seeds = "prims.inductor_" in name and any(
            each.op == "placeholder" and isinstance(each.meta.get("val"), torch.Tensor)
            for each in node.all_input_nodes
        )
        if saves_seeds or takes_seeds:
            raise NoMatchError("its random numbers are drawn again in the backward")


class Match:
    """One of our graphs, as it stands in for a module that has the same content."""

    def __init__(self, graph: Graph, module: GraphModule, binding: Binding) -> None:
        self.graph, self.binding = graph, binding
        self.positions = [
            i for i, each in enumerate(graph.parameters[: graph.placeholders]) if "view" in each
        ]
        self.numbers = [(i, each["number"]) for i, each in enumerate(graph.parameters) if "number" in each]
        used = [node for node in module.graph.find_nodes(op="get_attr") if node.users]
        self.constants = [operator.attrgetter(node.target)(module) for node in used]
        self.traced = [
            value_of(module, each) if isinstance(each, Node) else each
            for each in module.graph.output_node().args[0]
        ]
        self.strides: list[tuple[int, ...] | None] = []
        self.inputs = [
            node.meta["val"] for node in module.graph.find_nodes(op="placeholder") if "val" in node.meta
        ]
        devices = {
            value.device
            for node in module.graph.nodes
            if isinstance(value := node.meta.get("val"), torch.Tensor)
        }
        own = [device for device in devices if device.type == graph.device_type]
        if len(own) != 1:
            raise NoMatchError(f"it does not run on one {graph.device_type} device")
        self.device = own[0]
        self.check_aliases()

    def check_aliases(self) -> None:
        """What shares memory in our plan must do so in PyTorch's, which may write over either."""
        ours = [*(each.view for each in self.graph.inputs[: len(self.positions)]), *self.graph.outputs]
        theirs = [*(each for each in self.inputs if isinstance(each, torch.Tensor)), *self.traced]
        storages: dict[int, int] = {}
        for view, value in zip(ours, theirs, strict=True):
            if isinstance(view, View) and view.size_bytes() > 0:
                storage = value.untyped_storage()._cdata
                if storages.setdefault(view.buffer, storage) != storage:
                    raise NoMatchError("two of its tensors would share memory that do not in PyTorch")

    def follow(self, reported: list[Any] | None) -> None:
        """Takes the strides of Inductor's outputs, which are Python expressions, or else the traced ones."""
        views = [*(each.view for each in self.graph.inputs), *self.graph.outputs]
        for i, (view, value) in enumerate(zip(self.graph.outputs, self.traced, strict=True)):
            if not isinstance(view, View):
                self.strides.append(None)
                continue
            if reported and reported[i] is not None:
                strides = tuple(evaluate_text(each, self.binding) for each in reported[i])
            else:
                strides = evaluate_all(value.stride(), self.binding)
            is_in_place = view.has_strides(strides)
            if not is_in_place and any(
                isinstance(each, View) and each.buffer == view.buffer and each is not view for each in views
            ):
                raise NoMatchError("a view among its outputs would lie otherwise than in PyTorch")
            self.strides.append(None if is_in_place else strides)

    def bind(self, arguments: list[Any]) -> Any:
        """Raises UnfitError, before anything has run, if our plan cannot take these arguments."""
        if any(arguments[i] != number for i, number in self.numbers):
            raise UnfitError("its sizes are not those of the plan")
        if any(each.device != self.device for each in self.constants):
            self.constants = [each.to(self.device) for each in self.constants]
        return self.graph.start(
            [*(arguments[i] for i in self.positions), *self.constants], self.device, False, self.graph.outputs
        )

    def outputs(self, results: list[Any]) -> list[Any]:
        for i, (strides, value) in enumerate(zip(self.strides, self.traced, strict=True)):
            if isinstance(value, torch.Tensor) and (strides is not None or results[i].device != value.device):
                own = results[i]
                target = torch.empty_strided(
                    own.shape, strides or own.stride(), dtype=own.dtype, device=value.device
                )
                results[i] = target.copy_(own)
        return results


class Dispatcher:
    """Runs one graph, in AOTAutograd's boxed convention: it empties the list, to free inputs early."""

    def __init__(
        self, matches: list[Match], inductors: Callable[[list[Any]], Any], calls: collections.Counter[str]
    ) -> None:
        self.matches, self.inductors, self.calls = matches, inductors, calls
        self._boxed_call = True  # On the instance, since wrappers copy only that.

    def __call__(self, arguments: list[Any]) -> Any:
        for match in self.matches:
            try:
                run = match.bind(arguments)
            except UnfitError as cause:
                log.info("Inductor takes this call: %s", cause)
                continue
            except RuntimeError as failure:
                self.matches = [each for each in self.matches if each is not match]
                warnings.warn(f"Inductor's code runs in place of {match.graph.name}: {failure}", stacklevel=1)
                continue
            arguments.clear()
            self.calls[match.graph.name] += 1
            return match.outputs(run())
        return self.inductors(arguments)


class Backend:
    """`mode` and `options` mean what they mean for Inductor."""

    __name__ = "fusebench_package"

    def __init__(self, graphs: list[Graph]) -> None:
        self.contents = [(graph, text_of(graph.content)) for graph in graphs if graph.content is not None]
        self.calls: collections.Counter[str] = collections.Counter()

    def __call__(
        self,
        module: GraphModule,
        inputs: list[Any],
        mode: str | None = None,
        options: dict[str, Any] | None = None,
    ) -> Any:
        from torch._inductor.compile_fx import compile_fx

        settings = {**(torch._inductor.list_mode_options(mode) if mode else {}), **(options or {})}
        # A hit in that cache would not show us the graph. Inductor's own cache still serves.
        with torch._functorch.config.patch(enable_autograd_cache=False, enable_remote_autograd_cache=False):
            return compile_fx(module, inputs, inner_compile=self.compile_graph, config_patches=settings)

    def compile_graph(self, module: GraphModule, inputs: list[Any], **keywords: Any) -> Any:
        from torch._inductor.compile_fx import compile_fx_inner

        # Before Inductor's passes change the module. A replay of CUDA graphs has no place for ours.
        matches = [] if torch._inductor.config.triton.cudagraphs else self.find_matches(module)
        inductors = compile_fx_inner(module, inputs, **keywords)
        usable = []
        for match in matches:
            try:
                match.follow(getattr(inductors, "output_strides", None))
                usable.append(match)
            except NoMatchError as cause:
                log.info("%s is not used: %s", match.graph.name, cause)
        return Dispatcher(usable, inductors, self.calls) if usable else inductors

    def find_matches(self, module: GraphModule) -> list[Match]:
        matches = []
        for graph, content in self.contents:
            try:
                binding = bind_symbols(module, graph)
                if content_of(module, binding) != content:
                    raise NoMatchError("it computes something else")
                check_stands_alone(module)
                matches.append(Match(graph, module, binding))
            except NoMatchError as cause:
                log.info("A graph is not %s: %s", graph.name, cause)
        return matches
