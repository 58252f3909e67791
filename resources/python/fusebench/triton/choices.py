"""Makes Inductor fuse the pairs that you chose in Fusebench, which one of its heuristics keeps apart.

Import this module before the first call of a compiled function. It needs only PyTorch. Inductor still
checks that each fusion is legal.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from typing import Any

Pair = dict[str, list[str]]

# What `fusebench apply` fills in: scheduler nodes or buffers, and names by which their graph is known.
PAIRS: list[Pair] = []

HEURISTICS = ("can_fuse", "can_fuse_vertical", "can_fuse_horizontal")


def is_in_graph(pair: Pair, graph: Any) -> bool:
    names = [(node.op, node.name) for node in graph.nodes]
    inputs = [name for op, name in names if op == "placeholder"]
    return pair["inputs"] in ([], inputs) and set(pair["nodes"]) <= {name for _, name in names}


def sides_in(pair: Pair, node: Any) -> set[str]:
    names = {*node.get_operation_names(), *node.get_buffer_names()}
    return {side for side in ("first", "second") if names.intersection(pair[side])}


def is_forced(scheduler: Any, one: Any, other: Any) -> bool:
    from torch._inductor.virtualized import V

    if "fusebench_pairs" not in vars(scheduler):
        scheduler.fusebench_pairs = [pair for pair in PAIRS if is_in_graph(pair, V.graph.graph)]
    sides = ((sides_in(pair, one), sides_in(pair, other)) for pair in scheduler.fusebench_pairs)
    return any(a and b and len(a | b) == 2 for a, b in sides)


def overridden(name: str, was_aggressive: bool) -> Callable[..., bool]:
    def choose(self: Any, scheduler: Any, one: Any, other: Any, shared: int) -> bool:
        if is_forced(scheduler, one, other):
            return True
        if name == "can_fuse" and shared == 0 and not was_aggressive:
            return False
        return bool(getattr(super(globals()["Choices"], self), name)(scheduler, one, other, shared))

    return choose


def install() -> None:
    import torch
    import torch._inductor.config as settings

    if not hasattr(settings, "inductor_choices_class"):
        raise RuntimeError(
            f"PyTorch {torch.__version__} has no inductor_choices_class, so no fusion can be forced"
        )
    from torch._inductor.choices import InductorChoices

    base = settings.inductor_choices_class or InductorChoices
    for name in HEURISTICS:
        if not hasattr(base, name):
            raise RuntimeError(
                f"PyTorch {torch.__version__} has no InductorChoices.{name}, so no fusion can be forced"
            )
    methods: dict[str, Any] = {name: overridden(name, settings.aggressive_fusion) for name in HEURISTICS}
    tag = hashlib.sha256(repr(PAIRS).encode()).hexdigest()
    # For the key of Inductor's cache, which must also tell the user's own choices apart.
    methods["uuid"] = lambda self: (tag, getattr(base, "uuid", lambda _: None)(self))
    # Inductor pickles its settings for the cache's key, so the class must be found by its name.
    choices = globals()["Choices"] = type("Choices", (base,), {**methods, "__module__": __name__})
    settings.inductor_choices_class = choices
    # Only so does Inductor look at pairs with no common buffer. The others among those stay refused.
    settings.aggressive_fusion = True
    torch.compiler.config.cache_key_tag += tag


if PAIRS:
    install()
