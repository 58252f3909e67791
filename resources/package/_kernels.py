"""Builds the kernels' sources when they are first needed, and launches them."""

from __future__ import annotations

import ctypes
import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch

# Takes the addresses of a launch's arguments.
Launcher = Callable[[list[int]], None]
Kernel = dict[str, Any]

# The options that the kernels were tuned with.
NVRTC_OPTIONS = ["--std=c++17", "--disable-warnings", "--device-as-default-execution-space"]
HOST_OPTIONS = ["-std=c++17", "-O2", "-w", "-fwrapv", "-ffp-contract=off", "-fno-strict-aliasing"]
HOST_OPTIONS += ["-ftemplate-depth=4096", "-fPIC", "-shared"]
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8  # A CUfunction_attribute.


@functools.cache
def nvrtc() -> ctypes.CDLL:
    """PyTorch's own, which pip puts into a folder that the loader does not search."""
    name = f"libnvrtc.so.{str(torch.version.cuda).split('.')[0]}"
    for library in (file for folder in sys.path for file in Path(folder).glob(f"nvidia/*/lib/{name}")):
        for builtins in library.parent.glob("libnvrtc-builtins.so.*"):
            ctypes.CDLL(str(builtins))
        return ctypes.CDLL(str(library))
    return ctypes.CDLL(name)


@functools.cache
def driver() -> ctypes.CDLL:
    library = ctypes.CDLL("libcuda.so.1")
    library.cuLaunchKernel.argtypes = [ctypes.c_void_p, *[ctypes.c_uint] * 7, *[ctypes.c_void_p] * 3]
    return library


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


def enter(device: torch.device) -> None:
    """A thread, such as autograd's, has no context before PyTorch has launched something from it."""
    check(driver().cuCtxSetCurrent(primary_context(device.index)), "choosing the GPU")


@functools.cache
def build_cubin(file: Path, capability: tuple[int, int]) -> bytes:
    source = file.read_bytes()
    if b"FB_CLUSTER(" in source and capability < (9, 0):
        raise RuntimeError(
            f"{file.name} uses thread-block clusters, which this GPU lacks; tune and emit on it"
        )
    arch = "sm_{}{}".format(*capability) + ("a" if capability == (9, 0) else "")
    words = [word.encode() for word in (*NVRTC_OPTIONS, f"--gpu-architecture={arch}", "-DFB_ASSERTS_INDICES")]
    header = (ctypes.c_char_p * 1)(file.with_name("fusebench.cuh").read_bytes())
    api, program, size = nvrtc(), ctypes.c_void_p(), ctypes.c_size_t()
    api.nvrtcCreateProgram(
        ctypes.byref(program), source, file.name.encode(), 1, header, (ctypes.c_char_p * 1)(b"fusebench.cuh")
    )
    try:
        failed = api.nvrtcCompileProgram(program, len(words), (ctypes.c_char_p * len(words))(*words)) != 0
        (api.nvrtcGetProgramLogSize if failed else api.nvrtcGetCUBINSize)(program, ctypes.byref(size))
        output = ctypes.create_string_buffer(size.value)
        (api.nvrtcGetProgramLog if failed else api.nvrtcGetCUBIN)(program, output)
    finally:
        api.nvrtcDestroyProgram(ctypes.byref(program))
    if failed:
        raise RuntimeError(f"NVRTC cannot compile {file} for {arch}: {output.value.decode(errors='replace')}")
    return output.raw


def gpu_launcher(module: ctypes.c_void_p, launch: dict[str, Any], device: torch.device) -> Launcher:
    function, entry, count = ctypes.c_void_p(), launch["entry"], len(launch["arguments"])
    check(driver().cuModuleGetFunction(ctypes.byref(function), module, entry.encode()), f"finding {entry}")
    status = driver().cuFuncSetAttribute(function, MAX_DYNAMIC_SHARED_SIZE_BYTES, launch["shared_bytes"])
    check(status, f"asking for the shared memory of {entry}")
    shape = (*launch["grid"], launch["threads"], 1, 1, launch["shared_bytes"])
    array = ctypes.c_void_p * count

    def run(addresses: list[int]) -> None:
        values = array(*addresses)
        first = ctypes.addressof(values)
        pointers = array(*range(first, first + 8 * count, 8))
        stream = torch.cuda.current_stream(device).cuda_stream
        check(driver().cuLaunchKernel(function, *shape, stream, pointers, None), entry)

    return run


@functools.cache
def build_library(file: Path) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, file.stem + ".so")
        subprocess.run([os.environ.get("CXX") or "c++", *HOST_OPTIONS, file, "-o", library], check=True)
        return ctypes.CDLL(str(library))


def cpu_launcher(library: ctypes.CDLL, launch: dict[str, Any]) -> Launcher:
    function = library[launch["entry"] + "_entry"]
    return lambda addresses: function((ctypes.c_void_p * len(addresses))(*addresses))


def load(folder: Path, kernels: list[Kernel], device: torch.device) -> list[list[Launcher]]:
    """For each kernel, its launches. The device must have been entered."""
    files = [folder / kernel["file"] for kernel in kernels]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        if device.type == "cpu":
            libraries = zip(pool.map(build_library, files), kernels, strict=True)
            return [
                [cpu_launcher(each, launch) for launch in kernel["launches"]] for each, kernel in libraries
            ]
        cubins = list(pool.map(build_cubin, files, [torch.cuda.get_device_capability(device)] * len(files)))
    launchers = []
    for cubin, kernel in zip(cubins, kernels, strict=True):
        module = ctypes.c_void_p()
        check(driver().cuModuleLoadData(ctypes.byref(module), cubin), f"loading {kernel['file']}")
        launchers.append([gpu_launcher(module, launch, device) for launch in kernel["launches"]])
    return launchers
