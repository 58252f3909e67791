"""Loads binaries, and makes the tables by which core/launcher/launcher.cpp launches their kernels."""

from __future__ import annotations

import array
import ctypes
import functools
import os
import types
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

from ._cublas import Matmul
from ._launcher import launch
from ._libraries import address_of, driver

Entry = dict[str, Any]
# Gives the address of a launch's kernel.
Module = Callable[[Entry], int]
# Takes tensors, and then a stream.
Launcher = Callable[..., None]

MAX_DYNAMIC_SHARED_SIZE_BYTES = 8  # A CUfunction_attribute.
MOST_ARGUMENTS = 511
# Before it, a CUDA graph cannot hold a dependent launch.
FIRST_DRIVER_THAT_OVERLAPS = 12030


def check(status: int, action: str) -> None:
    if status != 0:
        text = ctypes.c_char_p()
        driver().cuGetErrorString(status, ctypes.byref(text))
        raise RuntimeError(f"CUDA failed in {action}: {(text.value or b'unknown error').decode()}")


@functools.cache
def primary_context(index: int) -> ctypes.c_void_p:
    device, context = ctypes.c_int(), ctypes.c_void_p()
    check(driver().cuDeviceGet(ctypes.byref(device), index), "finding the GPU")
    check(driver().cuDevicePrimaryCtxRetain(ctypes.byref(context), device), "opening the GPU")
    return context


def load_library(binary: bytes) -> Module:
    file = os.memfd_create("kernel")  # The loader knows a library by its path, so this stays open.
    with open(file, "wb", closefd=False) as stream:
        stream.write(binary)
    library = ctypes.CDLL(f"/proc/self/fd/{file}")
    return lambda launch: address_of(library[launch["entry"] + "_entry"])


def load_cubin(binary: bytes, index: int) -> Module:
    module = ctypes.c_void_p()
    with torch.cuda.device(index):
        check(driver().cuCtxSetCurrent(primary_context(index)), "choosing the GPU")
        check(driver().cuModuleLoadData(ctypes.byref(module), binary), "loading a kernel")

    def find(launch: Entry) -> int:
        function, entry = ctypes.c_void_p(), launch["entry"]
        with torch.cuda.device(index):
            status = driver().cuModuleGetFunction(ctypes.byref(function), module, entry.encode())
            check(status, f"finding {entry}")
            status = driver().cuFuncSetAttribute(
                function, MAX_DYNAMIC_SHARED_SIZE_BYTES, launch["shared_bytes"]
            )
            check(status, f"asking for the shared memory of {entry}")
        return address_of(function)

    return find


@functools.cache
def load_module(binary: bytes, device: torch.device) -> Module:
    return load_library(binary) if device.type == "cpu" else load_cubin(binary, device.index)


def model_of(device: torch.device) -> str:
    """As Fusebench names it."""
    if device.type == "cuda":
        return str(torch.cuda.get_device_name(device))
    lines = Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines()
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "CPU")


def stream_of(device: torch.device) -> int:
    return 0 if device.type == "cpu" else int(torch._C._cuda_getCurrentRawStream(device.index))


@functools.cache
def can_overlap_launches(device: torch.device) -> bool:
    if device.type != "cuda" or torch.cuda.get_device_capability(device) < (9, 0):
        return False
    version = ctypes.c_int()
    check(driver().cuDriverGetVersion(ctypes.byref(version)), "asking for the driver's version")
    return version.value >= FIRST_DRIVER_THAT_OVERLAPS


def table_of_kernel(
    each: Entry, arguments: list[int], modules: dict[str, Module], device: torch.device
) -> list[int]:
    grid = list(each["grid"])
    if each["is_persistent"]:
        grid[0] = min(grid[0], torch.cuda.get_device_properties(device).multi_processor_count // 2 * 2)
    overlaps = each["overlaps_earlier"] and can_overlap_launches(device)
    table = [modules[each["file"]](each), *grid, each["threads"], each["shared_bytes"], int(overlaps)]
    table += [len(arguments) // 2, len(each["maps"]), *arguments]
    for tensor_map in each["maps"]:
        table += [
            tensor_map["argument"],
            *tensor_map["sizes"],
            *tensor_map["stride_bytes"],
            *tensor_map["tile"],
        ]
    return table


def table_of_matmul(
    each: Entry, arguments: list[int], workspace_bytes: int, device: torch.device
) -> list[int]:
    head = [*[0] * 7, len(arguments) // 2, 0]
    return [*head, *arguments, *Matmul(each["matmul"], device).table(workspace_bytes)]


def make_launcher(
    routine: Entry, modules: dict[str, Module], device: torch.device, offsets: Sequence[int]
) -> Launcher:
    """It takes a tensor for each of the offsets, which are in bytes, and then one for each temporary.

    A routine numbers its buffers likewise, but has the fault flag before the temporaries.
    """
    tensors = len(offsets) + len(routine["temporary_bytes"])
    if max([tensors, *(len(each["arguments"]) for each in routine["launches"])]) > MOST_ARGUMENTS:
        raise RuntimeError(f"a kernel takes more than {MOST_ARGUMENTS} tensors")
    places = [*enumerate(offsets), *((tensor, 0) for tensor in range(len(offsets), tensors))]
    places.insert(len(offsets), (tensors, 0))
    table = [0, 0, 0, 0]
    if device.type == "cuda":
        functions = (driver().cuLaunchKernelEx, driver().cuTensorMapEncodeTiled, driver().cuCtxSetCurrent)
        table = [address_of(each) for each in (*functions, primary_context(device.index))]
    table += [tensors, len(routine["launches"])]
    for each in routine["launches"]:
        arguments = []
        for buffer, offset_bytes in each["arguments"]:
            tensor, start_bytes = places[buffer]
            arguments += [tensor, start_bytes + offset_bytes]
        if "matmul" in each:
            table += table_of_matmul(
                each, [*arguments, tensors - 1, 0], routine["temporary_bytes"][-1], device
            )
        else:
            table += table_of_kernel(each, arguments, modules, device)
    return types.MethodType(launch, array.array("q", table).tobytes())
