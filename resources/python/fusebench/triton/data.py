"""What a Triton kernel does with each pointer, and so what data to give it. The kernel is read as text."""

from __future__ import annotations

import ast
import collections
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
NEED_POSITIVE = {"sqrt", "sqrt_rn", "rsqrt", "log", "log2", "log10", "log1p", "pow", "lgamma", "acosh"}
KEEP_VALUE = {"broadcast_to", "reshape", "cast", "permute", "trans"}
KEEP_SIGN = {"sum", "max2", "min2", "maximum", "minimum", "sqrt", "sqrt_rn", "rsqrt"}
# For integers that index nothing, such as labels that are only compared, and seeds.
PLAIN_INTEGERS = 64
# The codes of small positive numbers, in each 8-bit floating type.
FLOAT8_CODES = (0x28, 0x40)


def called(node: ast.AST) -> str:
    """The last name of the function, if the node is a call."""
    if not isinstance(node, ast.Call):
        return ""
    return node.func.attr if isinstance(node.func, ast.Attribute) else getattr(node.func, "id", "")


def names_in(node: ast.AST) -> list[str]:
    return [each.id for each in ast.walk(node) if isinstance(each, ast.Name)]


def unwrapped(node: ast.expr) -> ast.expr:
    """Without casts, broadcasts and new axes."""
    while True:
        if isinstance(node, ast.Subscript):
            node = node.value
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "to":
            node = node.func.value
        elif isinstance(node, ast.Call) and called(node) in KEEP_VALUE and node.args:
            node = node.args[0]
        else:
            return node


class Dataflow:
    def __init__(self, source: str, numbers: dict[str, float | None], is_generated: bool) -> None:
        self.numbers = numbers
        self.is_generated = is_generated
        self.nodes = list(ast.walk(ast.parse(source)))
        self.definitions: dict[str, list[ast.expr]] = collections.defaultdict(list)
        for node in self.nodes:
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                self.definitions[node.targets[0].id].append(node.value)
        self.positive: set[str] = set()
        self.ranges: dict[str, tuple[int, int]] = {}
        self.visited: set[tuple[str, object]] = set()
        self.indexes: set[str] = set()
        self.scatters: set[str] = set()
        self.stores: collections.Counter[str] = collections.Counter()
        for node in self.nodes:
            self.visit(node)

    def visit(self, node: ast.AST) -> None:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
            self.need_positive(node.right)
        if not isinstance(node, ast.Call) or not node.args:
            return
        name = called(node)
        if name in NEED_POSITIVE or name == "div_rn":
            self.need_positive(node.args[-1 if name == "div_rn" else 0])
        elif name == "device_assert":
            for test in ast.walk(node.args[0]):
                if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Lt):
                    self.need_range(test.left, 0, self.constant(test.comparators[0]))
        elif name == "where" and (wrap := self.wrap_of(node)):
            self.need_range(wrap[0], 0, wrap[1])
        elif name == "minimum" and len(node.args) == 2:
            self.follow_clamp(*node.args)
            self.follow_clamp(*reversed(node.args))
        elif name in ("load", "store") or name.startswith("atomic_"):
            sources = set(self.loads_behind(node.args[0], set()))
            self.indexes |= sources
            self.scatters |= set() if name == "load" else sources
            if name == "store":
                self.stores[self.pointer_of(node)] += 1

    def follow_clamp(self, value: ast.expr, bound: ast.expr) -> None:
        """Inductor asserts nothing of an index that it has clamped."""
        highest = self.constant(bound)
        if highest is not None and all(name.startswith("in_") for name in self.loads_behind(value, set())):
            self.need_range(value, 0, highest + 1)

    def pointer_of(self, access: ast.Call) -> str:
        base = access.args[0]
        while isinstance(base, ast.BinOp):
            base = base.left
        return next((name for name in names_in(base) if name in self.numbers), "")

    def loads_behind(self, node: ast.expr, seen: set[str]) -> Iterator[str]:
        """The pointers whose loaded values the expression depends on."""
        for each in ast.walk(node):
            if isinstance(each, ast.Call) and called(each) == "load" and each.args:
                yield self.pointer_of(each)
            elif isinstance(each, ast.Name) and each.id not in seen:
                seen.add(each.id)
                for definition in self.definitions.get(each.id, ()):
                    yield from self.loads_behind(definition, seen)

    def resolved(self, node: ast.expr) -> ast.expr:
        node = unwrapped(node)
        for _ in self.definitions:  # A name may be defined by itself.
            if not isinstance(node, ast.Name) or len(self.definitions.get(node.id, ())) != 1:
                break
            node = unwrapped(self.definitions[node.id][0])
        return node

    def constant(self, node: ast.expr, depth: int = 0) -> int | None:
        node = self.resolved(node)
        value: object = None
        if isinstance(node, ast.Constant):
            value = node.value
        elif isinstance(node, ast.Name):
            value = self.numbers.get(node.id)
        elif isinstance(node, ast.Call) and called(node) == "full" and len(node.args) > 1:
            value = self.constant(node.args[1], depth + 1)
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            value = None if (inner := self.constant(node.operand, depth + 1)) is None else -inner
        elif isinstance(node, ast.BinOp) and type(node.op) in ARITHMETIC and depth < 12:
            left = self.constant(node.left, depth + 1)
            right = None if left is None else self.constant(node.right, depth + 1)
            value = ARITHMETIC[type(node.op)](left, right) if right else None
        return value if type(value) is int else None

    def wrap_of(self, where: ast.Call) -> tuple[ast.expr, int | None] | None:
        """The index and the size in where(index < 0, index + size, index)."""
        if len(where.args) != 3 or not isinstance(total := self.resolved(where.args[1]), ast.BinOp):
            return None
        test, index = self.resolved(where.args[0]), ast.dump(where.args[2])
        if isinstance(test, ast.Compare) and ast.dump(test.left) == ast.dump(total.left) == index:
            is_wrap = isinstance(total.op, ast.Add) and self.constant(test.comparators[0]) == 0
            return (where.args[2], self.constant(total.right)) if is_wrap else None
        return None

    def definitions_once(self, name: str, purpose: object) -> list[ast.expr]:
        is_new = (name, purpose) not in self.visited
        self.visited.add((name, purpose))
        return self.definitions.get(name, []) if is_new else []

    def need_positive(self, node: ast.expr) -> None:
        node = unwrapped(node)
        operands: list[ast.expr] = []
        if isinstance(node, ast.Name):
            operands = self.definitions_once(node.id, "positive")
        elif isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Mult, ast.Div)):
            operands = [] if ast.dump(node.left) == ast.dump(node.right) else [node.left, node.right]
        elif isinstance(node, ast.Call) and called(node) == "load" and node.args:
            self.positive.add(self.pointer_of(node))
        elif isinstance(node, ast.Call) and called(node) in {*KEEP_SIGN, "where"}:
            operands = node.args[1:] if called(node) == "where" else node.args
        for operand in operands:
            self.need_positive(operand)

    def need_range(self, node: ast.expr, low: int, high: int | None) -> None:
        """Narrows the loads behind the expression, so that it lies in [low, high)."""
        node = unwrapped(node)
        if high is None or high <= max(low, 0) or len(self.visited) > 100_000:
            return
        if isinstance(node, ast.Name):
            for definition in self.definitions_once(node.id, (low, high)):
                self.need_range(definition, low, high)
        elif isinstance(node, ast.Call) and called(node) == "load" and node.args:
            known = self.ranges.get(self.pointer_of(node), (0, high))
            self.ranges[self.pointer_of(node)] = max(known[0], low), min(known[1], high)
        elif isinstance(node, ast.Call) and called(node) == "where":
            for branch in node.args[2:] if self.wrap_of(node) else node.args[1:]:
                self.need_range(branch, low, high)
        elif isinstance(node, ast.Call) and called(node) in ("minimum", "maximum"):
            for operand in node.args:
                self.need_range(operand, low, high)
        elif isinstance(node, ast.BinOp):
            self.need_operands(node, low, high)

    def need_operands(self, node: ast.BinOp, low: int, high: int) -> None:
        left, right = self.constant(node.left), self.constant(node.right)
        operand, number = (node.left, right) if right is not None else (node.right, left)
        if isinstance(node.op, ast.Add) and number is not None:
            self.need_range(operand, max(low - number, 0), high - number)
        elif isinstance(node.op, ast.Sub) and right is not None:
            self.need_range(operand, max(low + right, 0), high + right)
        elif isinstance(node.op, ast.Mult) and number is not None and number > 0:
            self.need_range(operand, math.ceil(low / number), math.ceil(high / number))
        elif isinstance(node.op, ast.FloorDiv) and right is not None:
            self.need_range(operand, low * right, high * right)
        elif isinstance(node.op, ast.Mod):
            self.need_range(node.left, 0, high)
        elif isinstance(node.op, ast.Add):
            # A guess, since the other term's range is unknown. If it faults, Fusebench falls back on zeros.
            self.need_range(node.left, 0, high // 2)
            self.need_range(node.right, 0, high // 2)

    def recipe(self, name: str, element: str) -> tuple[str, float, float]:
        if name in ("ws_ptr", "sem_ptr"):
            return "zero", 0, 0
        if element.startswith("fp8"):
            return "uniform", *FLOAT8_CODES
        if element.startswith(("fp", "bf")):
            return ("uniform", 0.5, 1.5) if name in self.positive else ("normal", 0, 0)
        if element in ("i1", "u1"):
            return "uniform", 0, 2
        low, high = self.ranges.get(name, (0, 0))
        high = min(high, 1 << (int(element[1:]) - 1))
        if low < high:
            # Where two stores meet, the outcome is a race, and no two configs need agree.
            return "distinct" if name in self.scatters else "uniform", low, high
        if name in self.indexes or not self.is_generated or not name.startswith(("in_", "out_")):
            return "zero", 0, 0
        return "uniform", int(name in self.positive), PLAIN_INTEGERS

    def describe(self, name: str, kind: str, is_mutated: bool) -> dict[str, Any]:
        if not kind.startswith("*"):
            return {"name": name}
        uses = sum(isinstance(node, ast.Name) and node.id == name for node in self.nodes)
        is_output = name.startswith("out_ptr") or (name == "ws_ptr" and uses == self.stores[name])
        is_mutated |= not self.is_generated or name.startswith(("in_out_ptr", "sem_ptr"))
        is_mutated |= not is_output and (name == "ws_ptr" or self.stores[name] > 0)
        return {
            "name": name,
            "element": kind[1:],
            "use": "mutated" if is_mutated else "written" if is_output else "read",
            "isRead": uses > self.stores[name],
            "isScratch": is_mutated and name in ("ws_ptr", "sem_ptr"),
            "recipe": self.recipe(name, kind[1:]),
        }
