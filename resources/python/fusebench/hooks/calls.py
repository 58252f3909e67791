"""Tells an observer of each call of a function that torch.compile made."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from fusebench.hooks.output import guarded


class Function(NamedTuple):
    code: int
    instance: int  # Tells apart the layers of a model that is compiled layer by layer.


def identify(target: Any) -> Function:
    """The same for each torch.compile(target), which some scripts call in their loop."""
    owner = getattr(target, "__self__", target)
    if hasattr(owner, "__code__"):
        return Function(id(owner.__code__), 0)
    return Function(id(type(owner)), id(owner))


class Observer:
    """Sees the main thread's outermost calls."""

    def __init__(self) -> None:
        self.depth = 0

    def observe_call(self, function: Function) -> None:
        raise NotImplementedError

    def ends_script(self) -> bool:
        raise NotImplementedError

    def enter(self, function: Function) -> Callable[[], None]:
        """Returns what to call when the function returns."""
        if threading.current_thread() is not threading.main_thread():
            return lambda: None
        if self.depth == 0:
            self.observe_call(function)
            if self.ends_script():
                raise SystemExit(0)
        self.depth += 1
        return self.leave

    def leave(self) -> None:
        self.depth -= 1


def is_inside_other_work() -> bool:
    """Checkpointing calls the model again in backward, and a CUDA graph's capture forbids waiting."""
    torch = sys.modules["torch"]
    if getattr(torch._C, "_current_graph_task_id", lambda: -1)() != -1:
        return True
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


def attach(eval_frame: Any, context: Any, target: Any, observer: Observer) -> None:
    """Uses Dynamo's own entry hooks, since a wrapper would be traced and show up in tracebacks."""
    if "_fusebench_attached" in vars(context):
        return  # A module is passed first, and then its __call__.
    context._fusebench_attached = True
    enter = functools.partial(observer.enter, identify(target))
    if hasattr(context, "enter_exit_hooks"):
        # First, so that the script's settings are in force and no other hook's clean-up can be lost.
        context.enter_exit_hooks.insert(0, lambda: enter())
        eval_frame.skip_code(context.enter_exit_hooks[0].__code__)
        return
    original = context.on_enter

    def on_enter() -> None:
        # Early versions have no exit hook. There, a call is outermost if Dynamo is still off.
        outer = eval_frame.set_eval_frame(None)
        try:
            if outer is None:
                enter()()
        finally:
            eval_frame.set_eval_frame(outer)
        original()

    eval_frame.skip_code(on_enter.__code__)
    context.on_enter = on_enter


def watch_calls(observer: Observer, eval_frame: Any) -> None:
    original = eval_frame.OptimizeContext.__call__
    try_attach = guarded(attach)

    def compile_function(context: Any, fn: Any) -> Any:
        try_attach(eval_frame, context, fn, observer)
        return original(context, fn)

    # These may run after a graph break, where Dynamo compiles every function that it meets.
    for function in (
        compile_function,
        try_attach,
        attach,
        identify,
        observer.enter,
        observer.leave,
        Observer.enter,
        observer.ends_script,
    ):
        eval_frame.skip_code(function.__code__)
    eval_frame.OptimizeContext.__call__ = compile_function
