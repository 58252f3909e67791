"""Writes a plan as one straight function, as Inductor does its own: allocations, launches and PyTorch's ops.

Only names and numbers of our own become code. All that comes from the user's graph is a constant beside it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._kernels import Entry, Module, make_launcher, stream_of
from ._tensors import View

# Takes the inputs, and empties their list so as to free them early.
Wrapper = Callable[[list[torch.Tensor]], list[Any]]


def find(root: Any, path: str) -> Any:
    return functools.reduce(getattr, path.split("."), root)


def views_in(entry: Any) -> list[View]:
    if isinstance(entry, View):
        return [entry]
    items = entry.values() if isinstance(entry, dict) else entry if isinstance(entry, list) else ()
    return [view for item in items for view in views_in(item)]


def buffers_in(entry: Any) -> set[int]:
    return {view.buffer for view in views_in(entry)} | set(
        entry.get("buffers", ()) if isinstance(entry, dict) else ()
    )


def adopt(
    tensor: torch.Tensor, view: View, is_launched: bool, device: torch.device, *others: torch.Tensor
) -> torch.Tensor:
    """Later calls may write over an op's result, so it must have memory of its own, and lie as planned."""
    if tensor.dtype != view.dtype or tensor.shape != view.sizes:
        raise RuntimeError(
            f"PyTorch gave {tensor.dtype} of sizes {list(tensor.shape)}, and the plan needs {view}"
        )
    start = tensor.untyped_storage().data_ptr()
    is_shared = any(each.untyped_storage().data_ptr() == start for each in others)
    if is_shared or tensor.storage_offset() != view.offset or view.why_misplaced(tensor, device, is_launched):
        return view.within(view.copy_of(tensor, device if is_launched else tensor.device))
    return tensor


class Writer:
    """The variable of a buffer holds a tensor that lies in it. `held` says as which view."""

    def __init__(self, plan: Entry, modules: dict[str, Module], device: torch.device) -> None:
        self.plan, self.modules, self.device = plan, modules, device
        self.launched = {buffer for call in plan["steps"] for buffer in call.get("buffers", ())}
        self.lines: list[str] = []
        self.held: dict[int, View] = {}
        self.dtypes: dict[int, torch.dtype] = {}
        self.results: dict[
            str, str
        ] = {}  # Variables for what PyTorch's ops give, where the plan knows no tensor.
        guards = torch._C._dynamo.guards
        self.constants: dict[str, Any] = {
            "allocate": getattr(guards, f"_empty_strided_{device.type}"),
            "reinterpret": guards._reinterpret_tensor,
            "adopt": adopt,
            "stream_of": stream_of,
            "device": device,
        }

    def constant(self, value: Any) -> str:
        name = f"c{len(self.constants)}"
        self.constants[name] = value
        return name

    def allocation(self, elements: int, dtype: torch.dtype) -> str:
        return f"allocate(({elements:d},), (1,), {self.constant(dtype)})"

    def buffer(self, number: int) -> str:
        if number not in self.held:
            dtype = self.dtypes.get(number, torch.uint8)
            elements = -(self.plan["buffer_bytes"][number] // -dtype.itemsize)
            self.held[number] = View(number, dtype, (elements,), (1,), 0)
            self.lines.append(f"b{number:d} = {self.allocation(elements, dtype)}")
        return f"b{number:d}"

    def tensor(self, view: View) -> str:
        name, held = self.buffer(view.buffer), self.held[view.buffer]
        if held == view:
            return name
        if held.dtype != view.dtype:
            name += f".view({self.constant(view.dtype)})"
        offset = view.offset - held.offset * held.dtype.itemsize // view.dtype.itemsize
        return f"reinterpret({name}, {self.constant(view.sizes)}, {self.constant(view.strides)}, {offset:d})"

    def argument(self, entry: Any) -> str:
        if isinstance(entry, View):
            return self.tensor(entry)
        if isinstance(entry, list):
            return f"[{', '.join(map(self.argument, entry))}]"
        if not isinstance(entry, dict):
            return self.constant(entry)
        ((kind, value),) = entry.items()
        if kind == "view":
            return self.tensor(value)
        if kind == "result":
            return self.results.get(value, "None")
        if kind == "device":
            return "device" if value.startswith(self.device.type) else self.constant(torch.device(value))
        return self.constant(float(value) if kind == "float" else find(torch, value))

    def launch(self, call: Entry) -> None:
        routine = self.plan["kernels"][call["kernel"]]
        tensors = [self.buffer(number) for number in call["buffers"]]
        offsets = [-self.held[number].offset * self.held[number].dtype.itemsize for number in call["buffers"]]
        tensors += [self.allocation(size, torch.uint8) for size in routine["temporary_bytes"]]
        launcher = self.constant(make_launcher(routine, self.modules, self.device, offsets))
        self.lines.append(f"{launcher}({', '.join(tensors)}, stream)")

    def multiply(self, call: Entry) -> None:
        views: list[View] = call["matmul"]
        if views[0].sizes[0] == 1:
            views = [view.first() for view in views]
            # A bias of one dimension goes into the matmul's own kernel.
            views[3:] = [view.first() if view.strides[0] == 0 else view for view in views[3:]]
        out, a, b, *added = map(self.tensor, views)
        is_batched = len(views[0].sizes) == 3
        if added or call["alpha"] != 1:
            function = self.constant(torch.baddbmm if is_batched else torch.addmm)
            factors = self.constant({"beta": call["beta"] if added else 0, "alpha": call["alpha"]})
            self.lines.append(f"{function}({added[0] if added else out}, {a}, {b}, out={out}, **{factors})")
        else:
            function = self.constant(torch.bmm if is_batched else torch.mm)
            widening = "" if views[0].dtype == views[1].dtype else f", {self.constant(views[0].dtype)}"
            self.lines.append(f"{function}({a}, {b}{widening}, out={out})")

    def call_op(self, call: Entry) -> None:
        op = find(torch.ops, call["op"])
        if getattr(getattr(op, "_schema", None), "is_mutable", False):
            raise NotImplementedError(f"{call['op']} changes its operands behind the plan's back")
        arguments = [self.argument(each) for each in call["arguments"]]
        keywords = [
            f"{self.constant(name)}: {self.argument(each)}" for name, each in call["keywords"].items()
        ]
        others = [f"b{number:d}" for number in buffers_in([call["arguments"], call["keywords"]])]
        parents = {result.get("of") for result in call["results"]}
        value = f"{self.constant(op)}({', '.join([*arguments, '**{' + ', '.join(keywords) + '}'])})"
        spent = []
        for result in call["results"]:
            name = self.results[result["name"]] = f"r{len(self.results)}"
            self.lines.append(
                f"{name} = {self.results[result['of']]}[{result['index']:d}]"
                if "of" in result
                else f"{name} = {value}"
            )
            if view := result.get("view"):
                self.held[view.buffer] = view
                operands = [name, self.constant(view), str(view.buffer in self.launched), "device", *others]
                adopted = f"adopt({', '.join(operands)})"
                blank = f"{self.constant(view)}.blank(device)"
                self.lines.append(f"b{view.buffer:d} = {blank} if {name} is None else {adopted}")
                others.append(f"b{view.buffer:d}")
            if view or result["name"] in parents:
                spent.append(name)
        self.lines += [f"del {name}" for name in spent]

    def write(self, inputs: Sequence[View], seeds: Sequence[View], outputs: list[Any]) -> Wrapper:
        calls, assertions = self.plan["steps"], self.plan["assertions"]
        for view in views_in([calls, assertions, list(seeds), outputs]):
            self.dtypes[view.buffer] = view.dtype
        for position, view in enumerate(inputs):
            if self.held.setdefault(view.buffer, view) is view:
                self.lines.append(f"b{view.buffer:d} = inputs[{position}]")
        self.lines += ["inputs.clear()", "stream = stream_of(device)"]
        self.lines += [f"{self.tensor(view)}.random_(-(2**63), None)" for view in seeds]
        last_calls = {buffer: position for position, call in enumerate(calls) for buffer in buffers_in(call)}
        kept = buffers_in([outputs, assertions])
        for position, call in enumerate(calls):
            (self.launch if "kernel" in call else self.multiply if "matmul" in call else self.call_op)(call)
            self.lines += [
                f"del b{number:d}" for number in buffers_in(call) - kept if last_calls[number] == position
            ]
        for each in assertions:
            holds, message = self.tensor(each["view"]), self.constant(each["message"])
            self.lines.append(f"{self.constant(torch._assert_async)}({holds}, {message})")
        returned = self.argument(outputs)
        source = "\n    ".join(["def run(inputs):", *self.lines, f"return {returned}"])
        exec(compile(source, "<a plan of Fusebench's>", "exec"), self.constants)
        wrapper: Wrapper = self.constants["run"]
        return wrapper
