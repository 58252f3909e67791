"""What torch.compile calls."""

from __future__ import annotations

import functools
import hashlib
from typing import Any

import torch

from fusebench import programs
from fusebench.backend import process

# Inductor's caches take this setting's entries into their keys, and it reaches a backward that compiles late.
MARKER = "unsafe_marked_cacheable_functions"


@functools.cache
def version() -> str:
    """The program embeds the generator and all this Python."""
    return hashlib.sha256((programs.FOLDER / "fusebench").read_bytes()).hexdigest()


def mark(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings by which Inductor compiles a graph as ours. Nothing, if we cannot take part."""
    if process.has_failed:  # So that the graph comes from Inductor's cache, and goes into it.
        return {}
    with process.failing_safely():
        process.seconds_left()  # It checks the variable.
        from fusebench.backend import lowering

        lowering.install()
        gpus = [
            torch.cuda.get_device_name(index)
            for index in range(torch.cuda.device_count() * torch.cuda.is_initialized())
        ]
        others = settings.get(MARKER, getattr(torch._inductor.config, MARKER))
        return {
            MARKER: {
                **others,
                "fusebench": f"{version()} {process.keep()} {sorted(process.rewrites_off())} {gpus}",
            }
        }
    return {}


class Backend:
    """`mode` and `options` mean what they mean for Inductor."""

    __name__ = "fusebench"

    def __call__(
        self,
        module: torch.fx.GraphModule,
        inputs: list[Any],
        mode: str | None = None,
        options: dict[str, Any] | None = None,
    ) -> Any:
        inductor = torch._TorchCompileInductorWrapper(mode, options, None)
        inductor.config |= mark(inductor.config)
        return inductor(module, inputs)

    def reset(self) -> None:
        if torch.cuda.is_initialized():
            torch._TorchCompileInductorWrapper("reduce-overhead", None, None).reset()


backend = Backend()
