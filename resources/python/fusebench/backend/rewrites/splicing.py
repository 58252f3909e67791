"""A rewrite's two sides as graphs of their own, and the edit that puts the new one in place."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Iterator
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._dynamo.utils import _disable_saved_tensors_hooks_during_tracing
from torch._inductor.decomposition import select_decomp_table
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.proxy_tensor import make_fx

from fusebench.backend.rewrites.rewrite import VIEWS, Rewrite, ancestors, op_name, value_of

# Of a node's notes, those that describe its value and not its place in the user's program.
OF_THE_VALUE = ("val", "tensor_meta", "original_aten", "eager_input_vals", "unbacked_bindings")


@contextlib.contextmanager
def tracing(mode: Any) -> Iterator[None]:
    """As AOTAutograd traces, whatever the user's thread has switched on."""
    with (
        mode,
        enable_python_dispatcher(),
        torch.inference_mode(False),
        torch._C._DisableAutocast(),
        torch.autograd.set_multithreading_enabled(False),
        _disable_saved_tensors_hooks_during_tracing(),
    ):
        yield


def laid_out_as(tensor: torch.Tensor, model: torch.Tensor) -> torch.Tensor:
    """Later views count on the strides. Inductor fuses this copy away, since it chooses strides itself."""
    if tensor.stride() == model.stride():
        return tensor
    order = sorted(range(model.dim()), key=model.stride, reverse=True)
    return tensor.permute(order).contiguous().permute(sorted(range(len(order)), key=order.__getitem__))


def new_side(rewrite: Rewrite) -> GraphModule:
    """It takes the rewrite's operands, and gives its results."""

    def compute(*operands: torch.Tensor) -> list[torch.Tensor]:
        if rewrite.siblings:
            return list(rewrite.function(*operands))
        results = [rewrite.function(*operands[: len(rewrite.inputs)])]
        if rewrite.gradients:
            results += torch.autograd.grad(results[0], [operands[i] for i in rewrite.gradients], operands[-1])
        return [laid_out_as(new, value_of(old)) for new, old in zip(results, rewrite.results(), strict=True)]

    models = [value_of(node) for node in rewrite.operands()]
    with tracing(models[0].fake_mode), torch.enable_grad():
        operands = [
            torch.empty_strided(
                each.shape,
                each.stride(),
                dtype=each.dtype,
                device=each.device,
                requires_grad=i in rewrite.gradients,
            )
            for i, each in enumerate(models)
        ]
        module = make_fx(compute, select_decomp_table())(*operands)
    module.graph.eliminate_dead_code()
    return module


def old_side(rewrite: Rewrite) -> GraphModule:
    """Likewise, with none of the user's names."""
    graph = Graph()
    copies = {}
    for position, node in enumerate(rewrite.operands()):
        placeholder = graph.placeholder(f"input_{position}")
        placeholder.meta["val"] = value_of(node)
        copies[node] = placeholder
    for node in ancestors(rewrite.results(), rewrite.operands()):
        arguments, keywords = torch.fx.map_arg((node.args, node.kwargs), copies.__getitem__)
        copies[node] = graph.create_node(node.op, node.target, arguments, keywords)
        copies[node].meta = {name: node.meta[name] for name in OF_THE_VALUE if name in node.meta}
    graph.output([copies[node] for node in rewrite.results()])
    return GraphModule(rewrite.call.graph.owning_module, graph)


def erase_unread(nodes: list[Node]) -> None:
    """Dead code elimination would keep attention, which may draw random numbers."""
    for node in reversed(nodes):
        for result in [user for user in node.users if user.target is operator.getitem and not user.users]:
            node.graph.erase_node(result)
        if not node.users and not node._erased and node.op == "call_function":
            node.graph.erase_node(node)


def retrace_views(node: Node) -> None:
    """After its strides have changed."""
    for view in (user for user in node.users if op_name(user) in VIEWS):
        with tracing(value_of(node).fake_mode):
            view.meta["val"] = view.target(value_of(node), *view.args[1:])
        retrace_views(view)


def splice(rewrite: Rewrite, side: GraphModule) -> dict[Node, Node]:
    """Gives the new node for each old result. It takes its source line and its phase from the call."""
    graph, old = rewrite.call.graph, ancestors(rewrite.results(), rewrite.operands())
    results = side.graph.output_node().args[0]
    for late in (
        node for node in ancestors(rewrite.inputs[1:] if rewrite.siblings else []) if node > rewrite.call
    ):
        rewrite.call.prepend(late)
    if rewrite.follows is not None:
        rewrite.follows.append(rewrite.call)
    forward = set(ancestors(results[:1]))
    copies = dict(zip(side.graph.find_nodes(op="placeholder"), rewrite.operands(), strict=True))
    for node in (each for each in side.graph.nodes if each.op == "call_function"):
        is_forward = node in forward or (node.target is operator.getitem and node.args[0] in forward)
        place = rewrite.call if is_forward or rewrite.backward is None else rewrite.backward
        with graph.inserting_before(place):
            copies[node] = graph.node_copy(node, copies.__getitem__)
        own = {name: node.meta[name] for name in OF_THE_VALUE if name in node.meta}
        copies[node].meta = {
            name: note for name, note in place.meta.items() if name not in OF_THE_VALUE
        } | own
    replaced = {node: copies[result] for node, result in zip(rewrite.results(), results, strict=True)}
    for node, new in replaced.items():
        node.replace_all_uses_with(new)
        if rewrite.siblings:
            retrace_views(new)
    erase_unread(old)
    return replaced
