"""Serves Fusebench with compilations of Inductor's Triton kernels. It never touches a GPU.

This process imports PyTorch and Triton once. For each socket that arrives on its standard input it then
forks a child, which answers the requests on that socket. core/protocol/triton.h has the messages.
"""

from __future__ import annotations

import gc
import importlib.util
import json
import os
import py_compile
import shutil
import signal
import socket
import struct
import sys
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parents[2]  # A private copy of the package lies in it.
HEADER = struct.Struct("<4sIq")
LONGEST_COMPILE_SECONDS = 300
# Importing Inductor's runtime leaves out these large parts of PyTorch.
UNUSED_FOLDERS = {
    "testing",
    "include",
    "lib",
    "onnx",
    "fx_passes",
    "codegen",
    "kernel",
    "_vendor",
    "benchmark",
}


def receive(connection: socket.socket) -> tuple[int, Any] | None:
    """The protocol's version and the request, or nothing at the end."""
    header = connection.recv(HEADER.size, socket.MSG_WAITALL)
    if len(header) < HEADER.size:
        return None
    _, version, length = HEADER.unpack(header)
    payload = b""
    while len(payload) < length and (part := connection.recv(length - len(payload))):
        payload += part
    return version, json.loads(payload)


def send(connection: socket.socket, version: int, reply: dict[str, Any]) -> None:
    binary = reply.pop("binary", b"")
    for payload in (json.dumps(reply).encode(), binary):
        connection.sendall(HEADER.pack(b"FBWK", version, len(payload)) + payload)


def compile_sources_ahead() -> None:
    """In a read-only installation with no bytecode, importing PyTorch spends two thirds of its time on
    compiling Python. The idle cores can do that ahead of it.
    """
    spec = importlib.util.find_spec("torch")
    root = Path(spec.origin).parent if spec and spec.origin else None
    cores = min(len(os.sched_getaffinity(0)), 32)
    if (
        cores < 6
        or root is None
        or os.path.exists(importlib.util.cache_from_source(str(root / "_dynamo/utils.py")))
    ):
        return
    sys.pycache_prefix, sys.dont_write_bytecode = str(FOLDER / "bytecode"), False
    packages = ["numpy", "mpmath", "sympy"]
    sharers = cores - 1 - len(packages)
    for helper in range(-len(packages), sharers):
        if os.fork() == 0:
            try:
                if helper < 0:
                    __import__(packages[helper])
                for file in source_files(root)[helper::sharers] if helper >= 0 else ():
                    py_compile.compile(file, quiet=2)
            finally:
                os._exit(0)


def source_files(root: Path) -> list[str]:
    """Roughly in the order in which they are imported."""
    files = []
    for folder, children, names in os.walk(root):
        is_late = {"_dynamo", "_inductor", "distributed"}.__contains__
        children[:] = sorted(set(children) - UNUSED_FOLDERS, key=lambda name: (is_late(name), name))
        files += [os.path.join(folder, name) for name in sorted(names) if name.endswith(".py")]
    return files


def start_up() -> dict[str, Any]:
    compile_sources_ahead()
    versions = {}
    for name, title in (("triton", "Triton"), ("torch", "PyTorch")):
        try:
            versions[name] = str(__import__(name).__version__)
        except Exception as error:
            is_absent = isinstance(error, ModuleNotFoundError) and error.name == name
            versions[name] = ""
            versions["error"] = f"has no {title}" if is_absent else f"cannot import {title}: {error}"
    if "error" not in versions:
        try:
            from fusebench.triton import kernel

            kernel.prepare()
        except Exception as error:
            have = f"PyTorch {versions['torch']} and Triton {versions['triton']}"
            versions["error"] = f"has {have}, whose Inductor runtime cannot be used: {error}"
    return versions


def is_exhausted(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, (MemoryError, OSError)):
        error = error.__cause__ or error.__context__
    return error is not None or shutil.disk_usage(FOLDER).free < 1 << 20


def answer(request: dict[str, Any]) -> dict[str, Any]:
    from fusebench.triton import kernel

    try:
        return kernel.answer(request, FOLDER)
    except Exception as error:
        return {"error": kernel.describe_failure(error), "isExhausted": is_exhausted(error)}


def serve_child(connection: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.nice(5)  # The worker that feeds the GPU comes first.
    while message := receive(connection):
        signal.alarm(LONGEST_COMPILE_SECONDS)
        reply = answer(message[1])
        signal.alarm(0)
        send(connection, message[0], reply)


def main() -> None:
    control = socket.socket(fileno=os.dup(0))
    os.environ.update(CUDA_VISIBLE_DEVICES="", TMPDIR=str(FOLDER), TRITON_CACHE_DIR=str(FOLDER / "triton"))
    for name in ("TORCH_TRACE", "TRITON_INTERPRET"):
        os.environ.pop(name, None)
    try:
        if hello := receive(control):
            gc.disable()  # Collecting takes a fifth of the imports' time, and would unshare the forks' pages.
            reply = start_up()
            gc.freeze()
            gc.enable()
            send(control, hello[0], reply)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        while descriptors := socket.recv_fds(control, 1, 1)[1]:
            if os.fork() == 0:
                try:
                    control.close()
                    os.close(0)
                    serve_child(socket.socket(fileno=descriptors[0]))
                finally:
                    sys.stderr.flush()
                    os._exit(0)
            os.close(descriptors[0])
    finally:
        # Fusebench has hung up, or was killed. Nothing of ours may outlive it.
        shutil.rmtree(FOLDER, ignore_errors=True)
        if os.getpgrp() == os.getpid():
            os.killpg(0, signal.SIGKILL)
        os._exit(0)


if __name__ == "__main__":
    sys.path[0] = str(FOLDER)
    main()
