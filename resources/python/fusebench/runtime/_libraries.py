"""NVIDIA's libraries, as the user's PyTorch has them."""

from __future__ import annotations

import ctypes
import functools
import sys
from pathlib import Path
from typing import Any

import torch


@functools.cache
def driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


@functools.cache
def toolkit_library(name: str) -> ctypes.CDLL:
    """pip puts it where the loader does not search, and NVRTC opens its builtins by their bare name."""
    file = f"lib{name}.so.{str(torch.version.cuda).split('.')[0]}"
    for library in (each for folder in sys.path for each in Path(folder).glob(f"nvidia/*/lib/{file}")):
        for builtins in library.parent.glob(f"lib{name}-builtins.so.*"):
            ctypes.CDLL(str(builtins))
        return ctypes.CDLL(str(library))
    return ctypes.CDLL(file)


def address_of(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0
