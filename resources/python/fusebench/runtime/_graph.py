"""Runs one plan's steps: our kernels, and PyTorch's own ops for all else."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from pathlib import Path
from typing import Any, NamedTuple

import torch

from . import _kernels
from ._check import check_kernel
from ._tensors import ALIGNMENT_BYTES, Memory, View

Entry = dict[str, Any]


class UnfitError(ValueError):
    """The plan cannot take this call. Nothing has run."""


class DtypeError(UnfitError, TypeError):
    pass


class Input(NamedTuple):
    name: str
    view: View
    is_mutated: bool


def with_views(entry: Any) -> Any:
    if isinstance(entry, list):
        return [with_views(item) for item in entry]
    if isinstance(entry, dict):
        return (
            View.read(entry)
            if "strides" in entry and "buffer" in entry
            else {key: with_views(value) for key, value in entry.items()}
        )
    return entry


def buffers_in(entry: Any) -> set[int]:
    if isinstance(entry, View):
        return {entry.buffer}
    if isinstance(entry, dict):
        return {*entry.get("buffers", ()), *buffers_in(list(entry.values()))}
    return set().union(*map(buffers_in, entry)) if isinstance(entry, list) else set()


def find(root: Any, path: str) -> Any:
    return functools.reduce(getattr, path.split("."), root)


@functools.cache
def saturates_float8() -> bool:
    """Whether this PyTorch casts what is too large to 448, and not to NaN."""
    return not torch.tensor(1e4, device="cpu").to(torch.float8_e4m3fn).float().isnan().item()


def entered(device: torch.device) -> Any:
    if device.type == "cpu":
        return contextlib.nullcontext()
    return torch.cuda.device(device)


class Graph:
    def __init__(self, name: str, folder: Path, plan: Entry) -> None:
        described = plan["graphs"][name]
        entry = with_views({key: described[key] for key in ("steps", "inputs", "outputs", "assertions")})
        self.name, self.folder = name, folder
        self.device_type: str = plan["device"]
        self.flags: list[str] = plan["flags"]
        self.content: Entry | None = described["content"]
        self.backward: Entry | None = described.get("backward")
        self.is_deterministic: bool = described["is_deterministic"] or self.device_type == "cpu"
        self.saturates_float8: bool = described["saturates_float8"]
        self.kernels: list[Entry] = described["kernels"]
        self.assertions: list[Entry] = entry["assertions"]
        self.steps: list[Entry] = entry["steps"]
        self.buffer_bytes: list[int] = described["buffer_bytes"]
        self.outputs: list[Any] = [
            each["view"] if isinstance(each, dict) and "view" in each else each for each in entry["outputs"]
        ]
        self.parameters: list[Entry] = [each for each in entry["inputs"] if not each.get("is_seeds")]
        self.placeholders = sum(each["is_placeholder"] for each in self.parameters)
        self.seeds: list[View] = [each["view"] for each in entry["inputs"] if each.get("is_seeds")]
        self.inputs = [
            Input(each["name"], each["view"], each["is_mutated"])
            for each in self.parameters
            if "view" in each
        ]
        self.launched = {buffer for step in self.steps for buffer in step.get("buffers", ())}
        self.frees: list[set[int]] = []
        needed = buffers_in([self.outputs, self.assertions])
        for step in reversed(self.steps):
            self.frees.insert(0, buffers_in(step) - needed)
            needed |= self.frees[0]
        self.routines: dict[torch.device, list[_kernels.Routine]] = {}

    def device_of(self, tensors: list[torch.Tensor]) -> torch.device:
        own = [tensor.device for tensor in tensors if tensor.device.type == self.device_type]
        return own[0] if own else torch.empty(0, device=self.device_type).device

    def start(self, tensors: list[torch.Tensor], device: torch.device, may_copy: bool) -> Run:
        """With `may_copy`, inputs may lie otherwise than planned. Raises RuntimeError for an unfit kernel."""
        if not self.is_deterministic and torch.are_deterministic_algorithms_enabled():
            raise UnfitError(
                f"{self.name} is not deterministic; capture in that mode, or emit with --set deterministic=on"
            )
        buffers = self.bind(tensors, device, may_copy)
        if device not in self.routines:
            if device.type == "cuda" and torch.cuda.is_current_stream_capturing():
                raise UnfitError(f"{self.name} must run once before a CUDA graph captures it")
            try:
                with entered(device):
                    self.routines[device] = self.load(device)
            except OSError as error:
                raise RuntimeError(f"{self.name} cannot be built: {error}") from error
        return Run(self, device, buffers)

    def is_checked(self, kernel: Entry, model: str) -> bool:
        is_as_planned = self.saturates_float8 == saturates_float8() or "toFloat8" not in self.source_of(
            kernel
        )
        return kernel["checked_on"] == model and is_as_planned

    def source_of(self, kernel: Entry) -> str:
        return str((self.folder / kernel["launches"][0]["file"]).read_text(encoding="utf-8"))

    def load(self, device: torch.device) -> list[_kernels.Routine]:
        """Builds the kernels, and checks each that has not been checked on this model of device."""
        _kernels.enter(device)
        flags = [*self.flags, f"-DFB_SATURATES_FLOAT8={saturates_float8():d}"]
        model = _kernels.model_of(device)
        checks = [kernel["check"] for kernel in self.kernels if not self.is_checked(kernel, model)]
        # Made-up indices may be out of range, which must not end the process as the model's would.
        checker = _kernels.Builder(self.folder, flags, device)
        checker.build([check[part] for check in checks for part in ("reference", "candidate")])
        for check in checks:
            check_kernel(check, checker)
        builder = (
            checker
            if device.type == "cpu"
            else _kernels.Builder(self.folder, [*flags, "-DFB_ASSERTS_INDICES"], device)
        )
        builder.build(self.kernels)
        return [_kernels.Routine(kernel, builder) for kernel in self.kernels]

    def why_misplaced(self, view: View, tensor: torch.Tensor, device: torch.device) -> str:
        if not view.has_strides(tensor.stride()):
            return f"has strides {list(tensor.stride())}, but was compiled with {list(view.strides)}"
        if view.buffer not in self.launched or tensor.numel() == 0:
            return ""
        if tensor.device != device:
            return f"is on {tensor.device}, but the kernels run on {device}"
        planned = view.offset * view.dtype.itemsize % ALIGNMENT_BYTES
        if tensor.data_ptr() % ALIGNMENT_BYTES != planned:
            return (
                f"has the wrong alignment: it starts {tensor.data_ptr() % ALIGNMENT_BYTES} bytes past a "
                f"multiple of {ALIGNMENT_BYTES}, but was compiled for {planned}"
            )
        return "is negated or conjugated lazily" if tensor.is_neg() or tensor.is_conj() else ""

    def bind(self, tensors: list[torch.Tensor], device: torch.device, may_copy: bool) -> dict[int, Memory]:
        buffers: dict[int, Memory] = {}
        for (name, view, is_mutated), tensor in zip(self.inputs, tensors, strict=True):
            if tensor.dtype != view.dtype:
                raise DtypeError(
                    f"{self.name}: {name} has dtype {tensor.dtype}, but was compiled with {view.dtype}"
                )
            if tensor.shape != view.sizes:
                sizes = f"sizes {list(tensor.shape)}, but was compiled with {list(view.sizes)}"
                raise UnfitError(f"{self.name}: {name} has {sizes}")
            fault = self.why_misplaced(view, tensor, device)
            if fault and (is_mutated or not may_copy):
                raise UnfitError(f"{self.name}: {name} {fault}")
            memory = view.copy_of(tensor, device) if fault else view.memory_of(tensor)
            if buffers.setdefault(view.buffer, memory).address() != memory.address():
                raise UnfitError(
                    f"{self.name}: {name} was compiled to share its memory with an earlier input"
                )
        self.check_overlaps(tensors)
        return buffers

    def check_overlaps(self, tensors: list[torch.Tensor]) -> None:
        if not any(each.is_mutated for each in self.inputs):
            return
        spans = sorted((tensor.data_ptr(), i) for i, tensor in enumerate(tensors) if tensor.numel() > 0)
        begun: list[tuple[int, Input]] = []
        for start, position in spans:
            own = self.inputs[position]
            begun = [(end, other) for end, other in begun if end > start]
            for _, other in begun:
                if (own.is_mutated or other.is_mutated) and own.view.buffer != other.view.buffer:
                    raise UnfitError(
                        f"{self.name}: {other.name} and {own.name} overlap, and one is written to"
                    )
            begun.append((start + own.view.extent_bytes(), own))


class Run:
    def __init__(self, graph: Graph, device: torch.device, buffers: dict[int, Memory]) -> None:
        self.graph, self.device, self.buffers = graph, device, buffers
        self.results: dict[str, Any] = {}  # Of PyTorch's ops, where they are no tensors that the plan knows.
        self.fault = ctypes.c_int()  # Only on the CPU. On a GPU the kernels assert, as PyTorch's do.

    def finish(self) -> dict[int, Memory]:
        """The buffers of the outputs."""
        # The graph has autocast's casts already.
        with entered(self.device), torch.autocast(self.device.type, enabled=False):
            _kernels.enter(self.device)
            for seeds in self.graph.seeds:
                self.tensor(seeds).random_(-(2**63), None)
            for step, frees in zip(self.graph.steps, self.graph.frees, strict=True):
                self.take(step)
                for buffer in frees:
                    self.buffers.pop(buffer, None)
            for assertion in self.graph.assertions:
                torch._assert_async(self.tensor(assertion["view"]), assertion["message"])
        if self.fault.value != 0:
            raise IndexError(f"{self.graph.name}: an index is out of range")
        for buffer in buffers_in(self.graph.outputs):
            self.memory(buffer)  # No step writes one that is empty.
        return self.buffers

    def outputs(self) -> list[Any]:
        self.finish()
        return [
            self.tensor(each) if isinstance(each, View) else self.argument(each)
            for each in self.graph.outputs
        ]

    def take(self, step: Entry) -> None:
        if "kernel" in step:
            addresses = [self.memory(buffer).address() for buffer in step["buffers"]]
            self.graph.routines[self.device][step["kernel"]].launch(
                [*addresses, ctypes.addressof(self.fault)]
            )
        elif "matmul" in step:
            self.multiply(step)
        else:
            self.call(step)

    def memory(self, buffer: int) -> Memory:
        if buffer not in self.buffers:
            self.buffers[buffer] = Memory.allocate(self.graph.buffer_bytes[buffer], self.device)
        return self.buffers[buffer]

    def tensor(self, view: View) -> torch.Tensor:
        return view.within(self.memory(view.buffer))

    def multiply(self, step: Entry) -> None:
        out, a, b, *added = map(self.tensor, step["matmul"])
        if len(out) == 1:
            # A bias of one dimension goes into the matmul's own kernel.
            out, a, b, added = out[0], a[0], b[0], [c[0, 0] if c.stride(1) == 0 else c[0] for c in added]
        if added or step["alpha"] != 1:
            function = torch.addmm if out.dim() == 2 else torch.baddbmm
            function(
                added[0] if added else out,
                a,
                b,
                beta=step["beta"] if added else 0,
                alpha=step["alpha"],
                out=out,
            )
        else:
            (torch.mm if out.dim() == 2 else torch.bmm)(a, b, out=out)

    def argument(self, entry: Any) -> Any:
        if isinstance(entry, list):
            return [self.argument(item) for item in entry]
        if not isinstance(entry, dict):
            return entry
        ((kind, value),) = entry.items()
        if kind == "device":
            return self.device if value.startswith(self.device.type) else torch.device(value)
        readers: dict[str, Any] = {"view": self.tensor, "result": self.results.get, "float": float}
        return readers[kind](value) if kind in readers else find(torch, value)

    def call(self, step: Entry) -> None:
        op = find(torch.ops, step["op"])
        if getattr(getattr(op, "_schema", None), "is_mutable", False):
            raise NotImplementedError(
                f"{self.graph.name}: {step['op']} changes its operands behind the plan's back"
            )
        keywords = {name: self.argument(value) for name, value in step["keywords"].items()}
        values = {step["results"][0]["name"]: op(*self.argument(step["arguments"]), **keywords)}
        parents = {result.get("of") for result in step["results"]}
        for result in step["results"]:
            name = result["name"]
            value = values[name] = values[result["of"]][result["index"]] if "of" in result else values[name]
            if "view" in result and value is not None:
                self.adopt(name, result["view"], value)
            elif name not in parents:
                self.results[name] = value

    def adopt(self, name: str, view: View, tensor: torch.Tensor) -> None:
        """Later steps may write over a result, so it must have memory of its own."""
        if tensor.dtype != view.dtype or tensor.shape != view.sizes:
            given = f"{tensor.dtype} of sizes {list(tensor.shape)}"
            raise RuntimeError(
                f"{self.graph.name}: PyTorch gave {name} as {given}, and the plan needs {view}"
            )
        memory = view.memory_of(tensor)
        is_shared = any(
            each.storage.data_ptr() == memory.storage.data_ptr() for each in self.buffers.values()
        )
        if is_shared or memory.start_bytes != 0 or self.graph.why_misplaced(view, tensor, self.device):
            memory = view.copy_of(
                tensor, self.device if view.buffer in self.graph.launched else tensor.device
            )
        self.buffers[view.buffer] = memory
