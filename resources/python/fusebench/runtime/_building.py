"""Builds a package's sources when they are first needed."""

from __future__ import annotations

import ctypes
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

from ._kernels import Entry, Module, load_module
from ._libraries import toolkit_library


def build_cubin(file: Path, flags: list[str], capability: tuple[int, int]) -> bytes:
    arch = "sm_{}{}".format(*capability) + ("a" if capability == (9, 0) else "")
    words = [word.encode() for word in (*flags, f"--gpu-architecture={arch}")]
    headers = sorted(file.parent.glob("*.cuh"))
    texts = (ctypes.c_char_p * len(headers))(*(each.read_bytes() for each in headers))
    names = (ctypes.c_char_p * len(headers))(*(each.name.encode() for each in headers))
    api, program, size = toolkit_library("nvrtc"), ctypes.c_void_p(), ctypes.c_size_t()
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


def build_library(file: Path, flags: list[str]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, file.stem + ".so")
        command = [os.environ.get("CXX") or "c++", *flags, str(file), "-o", str(library)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise RuntimeError(f"{command[0]} cannot compile {file}: {result.stderr}")
        return library.read_bytes()


def files_of(routine: Entry) -> list[str]:
    """None for a call of the library."""
    return [launch["file"] for launch in routine["launches"] if "file" in launch]


def build_modules(
    folder: Path, routines: list[Entry], flags: list[str], device: torch.device
) -> dict[str, Module]:
    """By the names that the routines' launches have for them."""

    def build(file: str) -> bytes:
        if device.type == "cpu":
            return build_library(folder / file, flags)
        return build_cubin(folder / file, flags, torch.cuda.get_device_capability(device))

    files = list({file for each in routines for file in files_of(each)})
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        binaries = list(pool.map(build, files))
    return {file: load_module(binary, device) for file, binary in zip(files, binaries, strict=True)}
