"""Waits for PyTorch's modules to be imported, so that processes without them pay next to nothing."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec

TYPE_CHECKING = False  # Importing typing would slow every Python process down.
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from types import ModuleType

# By module name: the variables to set while it is imported, and what to do with it afterwards.
environments: dict[str, dict[str, str]] = {}
patches: dict[str, list[Callable[[ModuleType], None]]] = {}


def after_import(name: str, patch: Callable[[ModuleType], None]) -> None:
    patches.setdefault(name, []).append(patch)


def is_compile_worker() -> bool:
    return bool(sys.argv) and os.path.dirname(sys.argv[0]).endswith("_inductor/compile_worker")


def prepare_for_torch() -> None:
    if is_compile_worker():
        # Also keeps us out of the worker's own children.
        os.environ.pop("FUSEBENCH_CAPTURE_FOLDER", None)
        os.environ.pop("TORCH_TRACE", None)
        return
    try:
        for name in os.environ["FUSEBENCH_HOOKS"].split():
            import_module(name).install()
    except Exception as error:
        sys.stderr.write(f"fusebench: warning: nothing is captured: {error!r}\n")


class Watcher:
    """A finder that lets the others find, and steps in around the execution of the modules we watch."""

    def __init__(self) -> None:
        self.has_seen_torch = False
        self.searching: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self.searching or not (name == "torch" or name in environments or name in patches):
            return None
        self.searching.add(name)
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            self.searching.discard(name)
        # A loader that bears the module's name serves no other, so it is ours to change.
        if spec is not None and getattr(spec.loader, "name", None) == name:
            self.watch(name, spec)
        return spec

    def watch(self, name: str, spec: ModuleSpec) -> None:
        assert spec.loader is not None
        execute = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            if name == "torch" and not self.has_seen_torch:
                self.has_seen_torch = True
                prepare_for_torch()
            variables = environments.get(name, {})
            earlier = {key: os.environ[key] for key in variables if key in os.environ}
            os.environ.update(variables)
            try:
                execute(module)
            finally:
                for key in variables:
                    os.environ.pop(key, None)
                os.environ.update(earlier)
            for patch in patches.get(name, []):
                patch(module)

        vars(spec.loader)["exec_module"] = exec_module


def install() -> None:
    if not any(isinstance(finder, Watcher) for finder in sys.meta_path):
        sys.meta_path.insert(0, Watcher())
