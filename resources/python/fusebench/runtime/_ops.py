"""Makes a custom op of each graph, and joins a forward and a backward one under autograd.

An op may return neither an input nor two tensors that share memory. So it returns each buffer once. Outputs
that are views are made from those afterwards, and the backward op makes for itself the views that were saved.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._graph import Graph
from ._kernels import Entry
from ._tensors import View

Function = Callable[..., tuple[Any, ...]]
# How to get a tensor from one that is passed: the view that that one is, and the view that is wanted.
Derivation = tuple[View, View]


def derived(tensor: torch.Tensor, derivation: Derivation | None) -> torch.Tensor:
    """Through ops that autograd and torch.compile know for views."""
    if derivation is None:
        return tensor
    base, view = derivation
    whole = tensor if base.dtype == view.dtype else tensor.view(view.dtype)
    # Dynamo cannot trace storage_offset(), but as_strided() keeps a tensor's own if it is given none.
    onwards = (
        whole.as_strided((max(view.offset - base.offset, 0) + 1,), (1,))[-1:]
        if view.offset != base.offset
        else whole
    )
    return onwards.as_strided(view.sizes, view.strides)


class Op:
    """A graph's outputs are found by position among its input tensors, followed by its op's results."""

    def __init__(
        self, graph: Graph, user_outputs: int, derivations: Sequence[Derivation | None] | None = None
    ) -> None:
        self.graph, self.derivations = graph, derivations
        self.results: list[View] = []
        self.places = [
            self.place(each) if isinstance(each, View) else None for each in graph.outputs[:user_outputs]
        ]
        self.constants = [
            float(each["float"]) if isinstance(each, dict) else each for each in graph.outputs[:user_outputs]
        ]
        self.constants = [None if isinstance(each, View) else each for each in self.constants]
        self.is_mutated = [each.is_mutated for each in graph.inputs]
        self.op: Callable[..., Any] | None = None

    def place(self, view: View) -> tuple[int, Derivation | None]:
        """The position of a tensor that holds the view, and how to get at it there."""
        views = [*(each.view for each in self.graph.inputs), *self.results]
        if view in views:
            return views.index(view), None
        holders = [
            i for i, base in enumerate(views) if base.buffer == view.buffer and base.offset <= view.offset
        ]
        if holders:
            return holders[0], (views[holders[0]], view)
        size_bytes = self.graph.buffer_bytes[view.buffer]
        whole = View(view.buffer, view.dtype, (size_bytes // view.dtype.itemsize,), (1,), 0)
        self.results.append(view if view.fills(size_bytes) else whole)
        return len(views), None if view.fills(size_bytes) else (whole, view)

    def merged(self, read: Sequence[torch.Tensor], mutated: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        if (len(read), len(mutated)) != (self.is_mutated.count(False), self.is_mutated.count(True)):
            raise TypeError(
                f"{self.graph.name} takes {len(self.is_mutated)} tensors, and mutates {sum(self.is_mutated)}"
            )
        lists = (iter(read), iter(mutated))
        return [next(lists[is_mutated]) for is_mutated in self.is_mutated]

    def run(self, inputs: list[torch.Tensor], mutated: Sequence[torch.Tensor] = ()) -> Any:
        tensors = self.merged(inputs, mutated)
        for i, derivation in enumerate(self.derivations or ()):
            if derivation is not None:
                base, view = derivation
                is_there = base.has_strides(tensors[i].stride())
                tensors[i] = view.within(
                    base.memory_of(tensors[i]) if is_there else base.copy_of(tensors[i], tensors[i].device)
                )
        # Nobody chooses how gradients lie, so those that do not fit are copied.
        run = self.graph.start(
            tensors, self.graph.device_of(tensors), self.derivations is not None, self.results
        )
        return returned(run())

    def pretend(self, inputs: list[torch.Tensor], mutated: Sequence[torch.Tensor] = ()) -> Any:
        device = self.graph.device_of(self.merged(inputs, mutated))
        return returned(
            [
                torch.empty_strided(view.sizes, view.strides, dtype=view.dtype, device=device)
                for view in self.results
            ]
        )

    def define(self, namespace: str) -> None:
        mutates = any(self.is_mutated)
        returns = ", ".join(["Tensor"] * len(self.results))
        schema = f"(Tensor[] inputs{', Tensor(a!)[] mutated' if mutates else ''}) -> ({returns})"
        tags = [torch.Tag.needs_exact_strides]
        ops = [op for step in self.graph.steps if (op := step.get("op"))]
        if self.graph.seeds or ops:  # PyTorch's own may draw random numbers too.
            tags.append(torch.Tag.nondeterministic_seeded)
        op = torch.library.custom_op(
            f"{namespace}::{self.graph.name}",
            self.run,
            mutates_args=["mutated"] if mutates else [],
            schema=schema,
            tags=tags,
        )
        op.register_fake(self.pretend)
        self.op = getattr(getattr(torch.ops, namespace), self.graph.name).default

    def call(self, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """The inputs, and then the results."""
        assert self.op is not None
        read = [tensor for i, tensor in enumerate(tensors) if not self.is_mutated[i]]
        mutated = [tensor for i, tensor in enumerate(tensors) if self.is_mutated[i]]
        results = self.op(read, mutated) if mutated else self.op(read)
        return [*tensors, *([results] if len(self.results) == 1 else results or [])]

    def outputs(self, tensors: list[torch.Tensor]) -> tuple[Any, ...]:
        return tuple(
            self.constants[i] if place is None else derived(tensors[place[0]], place[1])
            for i, place in enumerate(self.places)
        )


def returned(results: list[torch.Tensor]) -> Any:
    return results[0] if len(results) == 1 else tuple(results) or None


def plain_function(namespace: str, graph: Graph) -> Function:
    op = Op(graph, len(graph.outputs))
    op.define(namespace)
    return lambda *tensors: op.outputs(op.call(tensors))


def joined_function(namespace: str, graph: Graph, backward: Graph, link: Entry) -> Function:
    users = link["user_outputs"]
    forward_op = Op(graph, users)
    saved = [forward_op.place(graph.outputs[source]) for source in link["sources"] if source >= users]
    places = [place for place, _ in saved]
    tangents = [source for source in link["sources"] if source < users]
    backward_op = Op(backward, len(backward.outputs), [*(each for _, each in saved), *[None] * len(tangents)])
    forward_op.define(namespace)
    backward_op.define(namespace)
    positions = [i for i, each in enumerate(graph.parameters) if "view" in each]

    class Joined(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(context: Any, *inputs: torch.Tensor) -> tuple[Any, ...]:
            tensors = forward_op.call(inputs)
            context.save_for_backward(*[tensors[place] for place in places])
            outputs = forward_op.outputs(tensors)
            others = [each for i, each in enumerate(outputs) if i not in tangents and torch.is_tensor(each)]
            context.mark_non_differentiable(*others)
            return outputs

        @staticmethod
        def backward(context: Any, *gradients: torch.Tensor) -> tuple[Any, ...]:
            inputs = [*context.saved_tensors, *[gradients[output] for output in tangents]]
            outputs = backward_op.outputs(backward_op.call(inputs))
            return tuple(outputs[i] if i < len(outputs) else None for i in positions)

    return lambda *tensors: Joined.apply(*tensors)


def with_numbers(graph: Graph, function: Function) -> Function:
    """The graph's symbolic sizes are among its inputs, and must be those that it was compiled for."""
    name, names = graph.name, [each["name"] for each in graph.parameters]
    is_tensor = ["view" in each for each in graph.parameters]
    numbers = [each.get("number") for each in graph.parameters]

    def run(*inputs: Any) -> tuple[Any, ...]:
        if len(inputs) != len(names):
            raise TypeError(f"{name} takes {len(names)} inputs, not {len(inputs)}: {', '.join(names)}")
        for i, value in enumerate(inputs):
            if is_tensor[i] and not isinstance(value, torch.Tensor):
                raise TypeError(f"{name}: {names[i]} must be a tensor")
            if numbers[i] is not None and value != numbers[i]:
                raise ValueError(f"{name}: {names[i]} is {value}, but was compiled as {numbers[i]}")
        return function(*[value for i, value in enumerate(inputs) if is_tensor[i]])

    lines = [
        " ".join(
            filter(
                None,
                [
                    f"{each['name']}:",
                    str(each.get("view", each.get("number"))),
                    each["path"],
                    "(mutated)" * each.get("is_mutated", False),
                ],
            )
        )
        for each in graph.parameters
    ]
    run.__name__, run.__doc__ = name, "\n".join(["Returns the graph's outputs as a tuple. It takes:", *lines])
    return run


def define_functions(namespace: str, graphs: dict[str, Graph]) -> dict[str, Function]:
    links = {name: graph.backward for name, graph in graphs.items() if graph.backward}
    functions = {}
    for name, graph in graphs.items():
        if name in links:
            functions[name] = joined_function(namespace, graph, graphs[links[name]["graph"]], links[name])
        elif all(link["graph"] != name for link in links.values()):
            functions[name] = plain_function(namespace, graph)
    return {name: with_numbers(graphs[name], function) for name, function in functions.items()}
