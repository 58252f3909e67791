"""The memory that the script's optimizers hold."""

from __future__ import annotations

import functools
import sys
import weakref
from collections.abc import Iterable
from typing import Any

_optimizers: weakref.WeakSet[Any] = weakref.WeakSet()


def watch_optimizers(module: Any) -> None:
    original = module.Optimizer.__init__

    @functools.wraps(original)
    def initialise(optimizer: Any, *arguments: Any, **keywords: Any) -> None:
        original(optimizer, *arguments, **keywords)
        if not sys.modules["torch"].compiler.is_compiling():
            _optimizers.add(optimizer)

    module.Optimizer.__init__ = initialise


def bytes_of(tensors: Iterable[Any]) -> int:
    """Of a sharded tensor, this rank's part."""
    local = (getattr(tensor, "_local_tensor", tensor) for tensor in tensors)
    return sum(tensor.numel() * tensor.element_size() for tensor in local)


def describe(optimizer: Any) -> dict[str, object]:
    is_tensor = sys.modules["torch"].is_tensor
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    state = [
        value
        for parameter in parameters
        for value in optimizer.state.get(parameter, {}).values()
        if is_tensor(value) and value.device == parameter.device
    ]
    return {
        "name": type(optimizer).__name__,
        "parameter_bytes": bytes_of(parameters),
        "state_bytes": bytes_of(state),
    }


def optimizer_memory() -> list[dict[str, object]]:
    return sorted(map(describe, _optimizers), key=str)
