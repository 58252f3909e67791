"""What an ATen graph computes, without its names, in the form of core/compiler/package/terms_json.cpp."""

from __future__ import annotations

import json
import math
import operator
from typing import Any

import torch
from torch.fx import GraphModule, Node

# The values of symbolic sizes, by their sympy symbols.
Binding = dict[Any, int]
SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


class NoMatchError(Exception):
    """The graph is not one of ours, or not with these sizes. Its text says why."""


def text_of(content: Any) -> str:
    """Unlike the data themselves, this tells 1 from 1.0 and from True, and 0.0 from -0.0."""
    return json.dumps(content, sort_keys=True)


def evaluate(value: Any, binding: Binding) -> Any:
    if not isinstance(value, SYMBOLIC):
        return value
    result = value.node.expr.xreplace(binding)
    if getattr(result, "free_symbols", None):
        raise NoMatchError(f"{value} depends on the data")
    return {torch.SymInt: int, torch.SymFloat: float, torch.SymBool: bool}[type(value)](result)


def evaluate_all(values: Any, binding: Binding) -> tuple[int, ...]:
    return tuple(evaluate(value, binding) for value in values)


def evaluate_text(expression: str, binding: Binding) -> int:
    from torch.fx.experimental.symbolic_shapes import SYMPY_INTERP

    try:
        return int(
            eval(expression, dict(SYMPY_INTERP), {str(symbol): own for symbol, own in binding.items()})
        )
    except NameError as error:
        raise NoMatchError(f"{expression} depends on the data") from error


def value_of(module: GraphModule, node: Node) -> Any:
    """What tracing gave it."""
    if node.op == "get_attr":
        return operator.attrgetter(node.target)(module)
    return node.meta.get("val")


def is_number(node: Node) -> bool:
    return isinstance(node.meta.get("val"), (*SYMBOLIC, int, float))


def describe_argument(argument: Any, positions: dict[Node, int], binding: Binding) -> Any:
    if isinstance(argument, Node) and not is_number(argument):
        return {"node": positions[argument]}
    value = evaluate(argument.meta["val"] if isinstance(argument, Node) else argument, binding)
    if isinstance(value, (list, tuple)):
        return [describe_argument(item, positions, binding) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, torch.device):
        return {"device": value.type}
    if isinstance(value, (torch.dtype, torch.layout, torch.memory_format)):
        return {"torch": str(value).removeprefix("torch.")}
    if isinstance(value, torch._ops.OpOverload):
        return {"torch": f"ops.{value}"}
    if value is None or isinstance(value, (int, float, str)):
        return value
    raise NoMatchError(f"it has an argument of type {type(value).__name__}")


def describe_op(node: Node) -> str:
    if node.op != "call_function":
        return "attribute" if node.op == "get_attr" else str(node.op)
    if isinstance(node.target, torch._ops.HigherOrderOperator):
        return f"higher_order.{node.target.name()}"
    return "getitem" if node.target is operator.getitem else str(node.target)


def describe_type(value: Any, binding: Binding) -> Any:
    if not isinstance(value, torch.Tensor):
        return None
    return [str(value.dtype).removeprefix("torch."), evaluate_all(value.shape, binding)]


def content_of(module: GraphModule, binding: Binding) -> str:
    """Numbers are no nodes here: their users have their values."""
    positions: dict[Node, int] = {}
    nodes: list[Any] = []
    for node in module.graph.nodes:
        if node.target is torch.ops.aten._assert_scalar.default:
            if not describe_argument(node.args[0], positions, binding):
                raise NoMatchError("an assertion fails with these sizes")
        elif node.op != "output" and not is_number(node):
            arguments = describe_argument(node.args, positions, binding)
            keywords = {
                name: describe_argument(each, positions, binding) for name, each in node.kwargs.items()
            }
            positions[node] = len(nodes)
            nodes.append(
                [describe_op(node), describe_type(value_of(module, node), binding), arguments, keywords]
            )
    outputs = describe_argument(module.graph.output_node().args[0], positions, binding)
    return text_of({"nodes": nodes, "outputs": outputs})
