"""Python runs this at start-up in every process of a captured command, since it leads PYTHONPATH."""

import os
import sys
from importlib.machinery import PathFinder


def start_capture() -> None:
    if not os.environ.get("FUSEBENCH_CAPTURE_FOLDER") or sys.hexversion < 0x03080000:
        return
    try:
        from fusebench.hooks import imports

        imports.install()
    except Exception as error:
        sys.stderr.write(f"fusebench: warning: nothing is captured: {error!r}\n")


def run_shadowed() -> None:
    """Runs the sitecustomize that Python would have found without us."""
    folders = [os.path.abspath(folder) for folder in sys.path]
    ours = folders.index(os.path.dirname(os.path.abspath(__file__)))
    spec = PathFinder.find_spec(__name__, folders[ours + 1 :])
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        module = sys.modules[__name__] = module_from_spec(spec)
        spec.loader.exec_module(module)


start_capture()
run_shadowed()
