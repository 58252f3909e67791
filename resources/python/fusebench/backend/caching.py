"""Keeps a graph whose search is unfinished out of Inductor's caches, so that the next process goes on."""

from __future__ import annotations

import threading
from typing import Any

from torch._functorch._aot_autograd.autograd_cache import AOTAutogradCache
from torch._inductor.codecache import FxGraphCache

# A graph is saved by the thread that has just compiled it.
latest = threading.local()
unsaved_keys: set[str] = set()


def note_graph(is_finished: bool) -> None:
    latest.is_finished = is_finished


def note_rewrites(are_final: bool) -> None:
    """It holds for the graphs that this thread compiles next."""
    latest.are_rewrites_final = are_final


def install() -> None:
    save_graph, save_pair = FxGraphCache._save_graph, AOTAutogradCache.save

    def save_finished_graph(key: str, *arguments: Any, **keywords: Any) -> None:
        if getattr(latest, "is_finished", True) and getattr(latest, "are_rewrites_final", True):
            unsaved_keys.discard(key)
            save_graph(key, *arguments, **keywords)
        else:
            unsaved_keys.add(key)

    def save_finished_pair(key: str, entry: Any, *arguments: Any, **keywords: Any) -> None:
        graphs = [getattr(each, "result", None) for each in (entry.compiled_fw, entry.compiled_bw)]
        if all(getattr(each, "_fx_graph_cache_key", None) not in unsaved_keys for each in graphs):
            save_pair(key, entry, *arguments, **keywords)

    FxGraphCache._save_graph = staticmethod(save_finished_graph)
    AOTAutogradCache.save = staticmethod(save_finished_pair)
