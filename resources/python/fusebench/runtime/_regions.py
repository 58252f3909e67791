"""The kernels of a region, as a wrapper of Inductor's carries them. A cached wrapper needs nothing else."""

from __future__ import annotations

import base64
import functools
import json
import zlib

import torch

from ._kernels import Entry, Launcher, load_module, make_launcher


def pack_region(plan: Entry) -> str:
    needed = {name: plan[name] for name in ("steps", "kernels", "binaries")}
    return base64.b64encode(zlib.compress(json.dumps(needed).encode())).decode()


@functools.cache
def load_region(packed: str, device_name: str) -> list[Launcher]:
    """A launcher for each of its calls."""
    plan, device = json.loads(zlib.decompress(base64.b64decode(packed))), torch.device(device_name)
    modules = {
        name: load_module(base64.b64decode(binary), device) for name, binary in plan["binaries"].items()
    }
    return [
        make_launcher(plan["kernels"][call["kernel"]], modules, device, [0] * len(call["buffers"]))
        for call in plan["steps"]
    ]
