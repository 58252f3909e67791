"""Fusebench inside Python.

    torch.compile(model, backend="fusebench")

needs no import. `capture()` records what torch.compile does, and `open()` reads the database.
"""

TYPE_CHECKING = False  # Every process of a captured command imports this, and typing would slow it down.
if TYPE_CHECKING:
    from fusebench.database import Database, open
    from fusebench.programs import FusebenchError
    from fusebench.recording import Recording, capture

__all__ = ["Database", "FusebenchError", "Recording", "capture", "open"]

_MODULES = {
    "Database": "database",
    "open": "database",
    "FusebenchError": "programs",
    "Recording": "recording",
    "capture": "recording",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'fusebench' has no attribute {name!r}")
    return getattr(__import__(f"fusebench.{_MODULES[name]}", fromlist=[name]), name)
