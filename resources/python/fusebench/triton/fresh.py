"""Makes an autotuner anew from a kernel module's source."""

from __future__ import annotations

import hashlib
import os
import re
import sys
import types
from pathlib import Path
from typing import Any


def load_autotuner(source: str, folder: Path) -> Any:
    """Nothing if the module has none. Triton reads a function's source from its file, so it gets one."""
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    path = folder / f"kernel_{hashlib.sha256(source.encode()).hexdigest()[:32]}.py"
    if not path.exists():
        partial = path.with_suffix(f".{os.getpid()}")
        partial.write_text(source, encoding="utf-8")
        partial.replace(path)
    module = sys.modules[path.stem] = types.ModuleType(path.stem)
    module.__file__ = str(path)
    exec(compile(source, path, "exec"), vars(module))
    kernels = [value for value in vars(module).values() if isinstance(value, CachingAutotuner)]
    return kernels[-1] if kernels else None


def fresh_choice(source: str, folder: Path, device: int, arguments: Any, keywords: dict[str, Any]) -> Any:
    """An autotuner that has chosen among Inductor's own configs on these arguments, as on a cold cache.

    As in Inductor, the choosing works on copies of what the kernel mutates.
    """
    source = source.replace("'autotune_local_cache': True", "'autotune_local_cache': False")
    source = re.sub(r"(DeviceProperties\(type='cuda', index=)\d+", rf"\g<1>{device}", source)
    kernel = load_autotuner(source, folder)
    kernel.precompile()
    if len(kernel.launchers) > 1:
        kernel.autotune_to_one_config(*arguments, **keywords)
    if kernel.inductor_meta.get("coordinate_descent_tuning"):
        kernel.launchers = [kernel.coordinate_descent_tuning(kernel.launchers[0], *arguments, **keywords)]
        kernel.launchers[0].config.found_by_coordesc = True
    return kernel
