"""Writes FX nodes as the native compiler reads them, with no names or places of the user's."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.utils._dtype_abbrs import dtype_abbrs

PLAIN = (bool, int, float, str, type(None), torch.dtype, torch.layout, torch.memory_format, torch.device)


def is_static(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return bool(value) and all(map(is_static, value))
    return (
        isinstance(value, torch.Tensor)
        and value.layout == torch.strided
        and value.dtype in dtype_abbrs
        and all(type(each) is int for each in (*value.shape, *value.stride()))
        and value.numel() > 0
    )


def bytes_of(nodes: Iterable[Node]) -> int:
    """Of those whose sizes are known."""
    values = [each.meta.get("val") for each in nodes]
    return sum(each.nbytes for each in values if torch.is_tensor(each) and is_static(each))


def is_printable(argument: Any) -> bool:
    if isinstance(argument, (list, tuple)):
        return all(map(is_printable, argument))
    return is_static(argument.meta.get("val")) if isinstance(argument, Node) else isinstance(argument, PLAIN)


def annotation(value: Any, strides: tuple[int, ...] | None = None) -> str:
    if not isinstance(value, torch.Tensor):
        return ""
    return f': "{dtype_abbrs[value.dtype]}{list(value.shape)}{"" if strides is None else list(strides)}"'


class GraphText:
    def __init__(self) -> None:
        self.names: dict[Node, str] = {}
        self.inputs: list[str] = []
        self.lines: list[str] = []
        self.copies: list[tuple[str, str]] = []  # Into inputs. They end the graph.

    def add_input(self, value: torch.Tensor, strides: tuple[int, ...]) -> str:
        name = f"input_{len(self.inputs)}"
        self.inputs.append(name + annotation(value, strides))
        return name

    def add_line(self, stem: str, kind: str, expression: str) -> str:
        name = f"{stem.strip('_')}_{len(self.lines)}"
        self.lines.append(f"{name}{kind} = {expression}")
        return name

    def term(self, argument: Any) -> str:
        if isinstance(argument, (list, tuple)):
            return f"[{', '.join(map(self.term, argument))}]"
        if isinstance(argument, torch.device):
            return f"device(type={argument.type!r})"
        return self.names[argument] if isinstance(argument, Node) else repr(argument)

    def add(self, node: Node) -> None:
        kind = annotation(node.meta["val"])
        if node.target is operator.getitem:
            self.names[node] = self.add_line("getitem", kind, f"{self.term(node.args[0])}[{node.args[1]}]")
            return
        terms = [
            *map(self.term, node.args),
            *(f"{name} = {self.term(each)}" for name, each in node.kwargs.items()),
        ]
        self.names[node] = self.add_line(
            node.target._opname, kind, f"torch.ops.{node.target}({', '.join(terms)})"
        )

    def add_graph(self, module: GraphModule, operands: list[Node]) -> str:
        """Gives the name of its first result."""
        for placeholder, operand in zip(module.graph.find_nodes(op="placeholder"), operands, strict=True):
            self.names[placeholder] = self.names[operand]
        for node in (each for each in module.graph.nodes if each.op == "call_function"):
            self.add(node)
        return self.names[module.graph.output_node().args[0][0]]

    def add_write(self, node: Node) -> None:
        """A scatter in place, as the scatter and the copy that it was made from."""
        kind, terms = annotation(node.meta["val"]), list(map(self.term, node.args))
        self.names[node] = self.add_line(
            "index_put", kind, f"torch.ops.aten.index_put.default({', '.join(terms)})"
        )
        self.copies.append((kind, f"torch.ops.aten.copy_.default({terms[0]}, {self.names[node]})"))

    def laid_out(self, node: Node, strides: tuple[int, ...]) -> str:
        call = f"torch.ops.prims.inductor_force_stride_order.default({self.names[node]}, {list(strides)})"
        return self.add_line("output", annotation(node.meta["val"], strides), call)

    def finish(self, outputs: list[str]) -> str:
        for kind, copy in self.copies:
            self.add_line("copy", kind, copy)
        body = [*self.lines, f"return ({''.join(f'{name}, ' for name in outputs)})"]
        head = f"class GraphModule(torch.nn.Module):\n    def forward({', '.join(['self', *self.inputs])}):\n"
        return head + "".join(f"        {line}\n" for line in body)
