"""One plan of a package: what it takes, and its wrapper for each device."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch

from ._building import build_modules, files_of
from ._check import check_kernel
from ._kernels import Entry, model_of
from ._tensors import View
from ._wrapper import Wrapper, Writer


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
        self.steps: list[Entry] = entry["steps"]
        self.plan = described | entry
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
        self.wrappers: dict[tuple[torch.device, int], Wrapper] = {}

    def device_of(self, tensors: list[torch.Tensor]) -> torch.device:
        own = [tensor.device for tensor in tensors if tensor.device.type == self.device_type]
        return own[0] if own else torch.empty(0, device=self.device_type).device

    def start(
        self, tensors: list[torch.Tensor], device: torch.device, may_copy: bool, outputs: list[Any]
    ) -> Callable[[], list[Any]]:
        """With `may_copy`, inputs may lie otherwise than planned. Raises RuntimeError for an unfit kernel.

        The result runs the plan, and gives the outputs, which are always the same list for one caller.
        """
        if not self.is_deterministic and torch.are_deterministic_algorithms_enabled():
            raise UnfitError(
                f"{self.name} is not deterministic; capture in that mode, or emit with --set deterministic=on"
            )
        inputs = self.bind(tensors, device, may_copy)
        if (device, id(outputs)) not in self.wrappers:
            if device.type == "cuda" and torch.cuda.is_current_stream_capturing():
                raise UnfitError(f"{self.name} must run once before a CUDA graph captures it")
            try:
                with entered(device):
                    self.wrappers[device, id(outputs)] = self.load(device, outputs)
            except OSError as error:
                raise RuntimeError(f"{self.name} cannot be built: {error}") from error

        def run() -> list[Any]:
            # The graph has autocast's casts already.
            with entered(device), torch._C._DisableAutocast():
                return self.wrappers[device, id(outputs)](inputs)

        return run

    def is_checked(self, kernel: Entry, model: str) -> bool:
        if not files_of(kernel):
            return True
        is_as_planned = self.saturates_float8 == saturates_float8() or "toFloat8" not in self.source_of(
            kernel
        )
        return kernel["checked_on"] == model and is_as_planned

    def source_of(self, kernel: Entry) -> str:
        return str((self.folder / kernel["launches"][0]["file"]).read_text(encoding="utf-8"))

    def load(self, device: torch.device, outputs: list[Any]) -> Wrapper:
        """Builds the kernels, and checks each that has not been checked on this model of device."""
        flags = [*self.flags, f"-DFB_SATURATES_FLOAT8={saturates_float8():d}"]
        checks = [kernel["check"] for kernel in self.kernels if not self.is_checked(kernel, model_of(device))]
        # Made-up indices may be out of range, which must not end the process as the model's would.
        routines = [check[part] for check in checks for part in ("reference", "candidate")]
        modules = build_modules(self.folder, routines, flags, device)
        for check in checks:
            check_kernel(check, modules, device)
        if device.type == "cuda":
            modules = build_modules(self.folder, self.kernels, [*flags, "-DFB_ASSERTS_INDICES"], device)
        else:
            unbuilt = [each for each in self.kernels if not modules.keys() >= set(files_of(each))]
            modules |= build_modules(self.folder, unbuilt, flags, device)
        return Writer(self.plan, modules, device).write(
            [each.view for each in self.inputs], self.seeds, outputs
        )

    def bind(self, tensors: list[torch.Tensor], device: torch.device, may_copy: bool) -> list[torch.Tensor]:
        fitted = []
        starts: dict[int, int] = {}
        for (name, view, is_mutated), tensor in zip(self.inputs, tensors, strict=True):
            if tensor.dtype != view.dtype:
                raise DtypeError(
                    f"{self.name}: {name} has dtype {tensor.dtype}, but was compiled with {view.dtype}"
                )
            if tensor.shape != view.sizes:
                sizes = f"sizes {list(tensor.shape)}, but was compiled with {list(view.sizes)}"
                raise UnfitError(f"{self.name}: {name} has {sizes}")
            fault = view.why_misplaced(tensor, device, view.buffer in self.launched)
            if fault and (is_mutated or not may_copy):
                raise UnfitError(f"{self.name}: {name} {fault}")
            fitted.append(view.within(view.copy_of(tensor, device)) if fault else tensor)
            start = fitted[-1].data_ptr() - view.offset * view.dtype.itemsize
            if tensor.numel() > 0 and starts.setdefault(view.buffer, start) != start:
                raise UnfitError(
                    f"{self.name}: {name} was compiled to share its memory with an earlier input"
                )
        self.check_overlaps(tensors)
        return fitted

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
