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
Entry = dict[str, Any]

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
    if device.type == "cuda":
        check(driver().cuCtxSetCurrent(primary_context(device.index)), "choosing the GPU")


def build_cubin(file: Path, flags: list[str], capability: tuple[int, int]) -> bytes:
    arch = "sm_{}{}".format(*capability) + ("a" if capability == (9, 0) else "")
    words = [word.encode() for word in (*flags, f"--gpu-architecture={arch}")]
    headers = sorted(file.parent.glob("*.cuh"))
    texts = (ctypes.c_char_p * len(headers))(*(each.read_bytes() for each in headers))
    names = (ctypes.c_char_p * len(headers))(*(each.name.encode() for each in headers))
    api, program, size = nvrtc(), ctypes.c_void_p(), ctypes.c_size_t()
    api.nvrtcCreateProgram(
        ctypes.byref(program), file.read_bytes(), file.name.encode(), len(headers), texts, names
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


def build_library(file: Path, flags: list[str]) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, file.stem + ".so")
        command = [os.environ.get("CXX") or "c++", *flags, str(file), "-o", str(library)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise RuntimeError(f"{command[0]} cannot compile {file}: {result.stderr}")
        return ctypes.CDLL(str(library))


def cpu_launcher(library: ctypes.CDLL, launch: Entry) -> Launcher:
    function = library[launch["entry"] + "_entry"]
    return lambda addresses: function((ctypes.c_void_p * len(addresses))(*addresses))


def model_of(device: torch.device) -> str:
    """As Fusebench names it."""
    if device.type == "cuda":
        return str(torch.cuda.get_device_name(device))
    lines = Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines()
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "CPU")


class Builder:
    """Compiles and loads the package's sources for one device, which must have been entered."""

    def __init__(self, folder: Path, flags: list[str], device: torch.device) -> None:
        self.folder, self.flags, self.device = folder, flags, device
        self.modules: dict[str, Any] = {}

    def build(self, routines: list[Entry]) -> None:
        files = list({launch["file"] for each in routines for launch in each["launches"]} - set(self.modules))
        paths = [self.folder / file for file in files]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            if self.device.type == "cpu":
                self.modules.update(
                    zip(files, pool.map(lambda path: build_library(path, self.flags), paths), strict=True)
                )
                return
            capability = torch.cuda.get_device_capability(self.device)
            cubins = list(pool.map(lambda path: build_cubin(path, self.flags, capability), paths))
        for file, cubin in zip(files, cubins, strict=True):
            module = ctypes.c_void_p()
            check(driver().cuModuleLoadData(ctypes.byref(module), cubin), f"loading {file}")
            self.modules[file] = module

    def launcher(self, launch: Entry) -> Launcher:
        module = self.modules[launch["file"]]
        return (
            cpu_launcher(module, launch)
            if self.device.type == "cpu"
            else gpu_launcher(module, launch, self.device)
        )


class Routine:
    """The launches of one kernel, whose sources have been built."""

    def __init__(self, entry: Entry, builder: Builder) -> None:
        self.device = builder.device
        self.temporary_bytes: list[int] = entry["temporary_bytes"]
        self.launches = [(builder.launcher(launch), launch["arguments"]) for launch in entry["launches"]]

    def launch(self, addresses: list[int]) -> None:
        """Its temporaries follow the addresses that are given."""
        scratch = [torch.empty(size, dtype=torch.uint8, device=self.device) for size in self.temporary_bytes]
        addresses = addresses + [each.data_ptr() for each in scratch]
        for launcher, arguments in self.launches:
            launcher([addresses[argument] for argument in arguments])
