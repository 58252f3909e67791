"""Cuts a graph into the connected pieces that lie between its library calls.

A *root* is a value that Inductor stores, and that our kernels can compute. Its *cone* is the nodes that are
computed on the way to it and not stored, and its *leaves* are the stored values that those read.
"""

from __future__ import annotations

import collections
import operator
from collections.abc import Iterable
from dataclasses import dataclass, field

import torch
from torch.fx import Graph, Node

from fusebench.backend.few_queries import has_few_queries
from fusebench.backend.graph_text import is_printable, is_static
from fusebench.backend.layouts import Layouts

COPY = torch.ops.aten.copy_.default
# Each is a leaf, so that dropout is the same region in every layer.
SEED = torch.ops.prims.inductor_lookup_seed.default
SINES = (torch.ops.aten.sin.default, torch.ops.aten.cos.default)
MATMULS = ("mm", "addmm", "bmm", "baddbmm")
# A transformer's layer has as many matmuls in a row. When none is a library call, a region ends after them.
CHAINED_MATMULS = 4
# A node's epoch, which counts the side effects before it, and the most library calls on a path to it.
Level = tuple[int, int]


@dataclass
class Cone:
    nodes: set[Node] = field(default_factory=set)
    leaves: set[Node] = field(default_factory=set)


@dataclass(eq=False)
class Site:
    """One occurrence of a region. Its nodes are in the graph's order."""

    roots: list[Node]
    nodes: list[Node]
    inputs: list[Node]
    outputs: list[Node]


def tensors_of(node: Node) -> list[torch.Tensor]:
    values = torch.utils._pytree.tree_leaves([each.meta["val"] for each in (node, *node.all_input_nodes)])
    return [each for each in values if isinstance(each, torch.Tensor)]


def is_matmul(node: Node) -> bool:
    return (
        isinstance(node.target, torch._ops.OpOverload)
        and node.target.namespace == "aten"
        and node.target._opname in MATMULS
    )


def is_write_into_input(node: Node) -> bool:
    return bool(node.target is COPY and node.args[0].op == "placeholder")


def is_cache_write(node: Node) -> bool:
    """A scatter into an input that nothing else reads, so that only its own readers must wait for it."""
    if node.target is not torch.ops.aten.index_put_.default or node.kwargs:
        return False
    return bool(node.args[0].op == "placeholder" and len(node.args[0].users) == 1)


def is_drawn_once(node: Node) -> bool:
    """Our random numbers need not be Inductor's, so nothing may draw them again, as checkpointing does."""
    if node.target is not torch.ops.prims.inductor_random.default:
        return False
    lookup = node.args[1]
    if lookup.target is not SEED or len(lookup.users) > 1:
        return False
    seeds = lookup.args[0]
    is_fresh = seeds.target is torch.ops.prims.inductor_seeds.default  # Not from a saved state.
    return is_fresh and all(user.target is SEED for user in seeds.users)


def is_candidate(node: Node, device: torch.device) -> bool:
    """Whether to ask the native compiler about it."""
    if has_few_queries(node):
        return bool(node.args[0].meta["val"].device == device)
    if node.op != "call_function" or not is_static(node.meta.get("val")):
        return False
    if node.target is operator.getitem:
        return is_candidate(node.args[0], device)
    if not isinstance(node.target, torch._ops.OpOverload) or node.target.namespace not in ("aten", "prims"):
        return False
    if node.target._schema.is_mutable and not is_write_into_input(node) and not is_cache_write(node):
        return False
    if node.target._opname.startswith("inductor_rand") and not is_drawn_once(node):
        return False
    # The last of these depend on where their operands lie in memory.
    unfit = ("empty", "new_empty", "_foreach", "inductor_lookup_seed", "as_strided", "resize")
    return (
        not node.target._opname.startswith(unfit)
        and torch.Tag.nondeterministic_seeded not in node.target.tags
        and is_printable([*node.args, *node.kwargs.values()])
        and all(tensor.device == device for tensor in tensors_of(node))
    )


def has_side_effect(node: Node) -> bool:
    """PyTorch takes any attention for one that draws random numbers."""
    if node.op != "call_function" or has_few_queries(node):
        return False
    is_collective = "c10d" in getattr(node.target, "namespace", "")
    return bool(is_collective or isinstance(node.target, torch._ops.HigherOrderOperator) or node.is_impure())


def is_barrier(node: Node) -> bool:
    """Then nothing moves across it."""
    return has_side_effect(node) and not is_cache_write(node)


def storages_of(nodes: Iterable[Node]) -> set[int]:
    values = torch.utils._pytree.tree_leaves([node.meta.get("val") for node in nodes])
    return {
        each.untyped_storage()._cdata
        for each in values
        if isinstance(each, torch.Tensor) and each.layout == torch.strided
    }


def written_by(node: Node) -> list[Node]:
    """The operands that a node with a side effect may change."""
    schema = getattr(node.target, "_schema", None)
    if not isinstance(node.target, torch._ops.OpOverload) or schema is None or not schema.is_mutable:
        return list(node.all_input_nodes)
    given = dict(zip((each.name for each in schema.arguments), node.args, strict=False)) | dict(node.kwargs)
    written = [given.get(each.name) for each in schema.arguments if each.is_write]
    return [each for each in torch.utils._pytree.tree_leaves(written) if isinstance(each, Node)]


class Cutter:
    def __init__(self, graph: Graph, layouts: Layouts, compilable: set[Node]) -> None:
        self.order = {node: position for position, node in enumerate(graph.nodes)}
        self.stored, self.compilable = layouts.stored, compilable
        # But for the writes into inputs, which end the graph.
        self.effects = [node for node in graph.nodes if is_barrier(node) and not is_write_into_input(node)]
        self.cones: dict[Node, Cone] = {}  # Of all that our kernels can compute, stored or not.
        self.roots: list[Node] = []
        self.stale: set[Node] = set()  # Not stored, and what they read has been written over since.
        self.levels: dict[Node, Level] = {}
        self.groups: dict[Node, Node] = {}

    def is_inlined(self, node: Node) -> bool:
        stored = self.stored.get(node)
        if stored is not None and stored.is_in_concatenation:
            return all(user.target is torch.ops.aten.cat.default for user in node.users) or not stored.is_new
        return node.target is not COPY and not is_cache_write(node) and (stored is None or not stored.is_new)

    def is_leaf(self, node: Node) -> bool:
        if node.target is SEED:
            return self.is_leaf(node.args[0])
        stored = self.stored.get(node)
        # Inductor may fuse what follows a template into it, and a contest would not see that.
        return (
            stored is not None
            and stored.strides is not None
            and not (stored.is_in_concatenation or stored.is_template)
        )

    def cone_of(self, node: Node) -> Cone | None:
        cone = Cone({node})
        for operand in node.all_input_nodes:
            if operand in self.cones and self.is_inlined(operand) and operand not in self.stale:
                cone.nodes |= self.cones[operand].nodes
                cone.leaves |= self.cones[operand].leaves
            elif self.is_leaf(operand):
                cone.leaves.add(operand)
            else:
                return None
        return cone

    def find_roots(self) -> None:
        readers: dict[int, list[Node]] = collections.defaultdict(list)  # By storage.
        for node in self.order:
            cone = self.cone_of(node) if node in self.compilable else None
            if cone is not None:
                self.cones[node] = cone
                for storage in storages_of(cone.leaves):
                    readers[storage].append(node)
                if not self.is_inlined(node) and (node.target is COPY or self.is_leaf(node)):
                    self.roots.append(node)
            for storage in storages_of(written_by(node)) if is_barrier(node) else ():
                self.stale.update(readers.pop(storage, ()))

    def assign_levels(self) -> None:
        """A path between two roots of one level meets no other level, so a region cannot wait for itself."""
        roots, epoch = set(self.roots), 0
        chained: dict[Node, int] = {}
        for node in self.order:
            epoch += is_barrier(node)
            depth = max((self.levels[each][1] for each in node.all_input_nodes), default=0)
            neighbours = [each for each in node.all_input_nodes if self.levels[each][1] == depth]
            chained[node] = (
                max(map(chained.__getitem__, neighbours), default=0) + is_matmul(node)
                if node in self.cones
                else 0
            )
            if chained[node] > CHAINED_MATMULS:
                depth, chained[node] = depth + 1, 1
            is_ours = node in roots or (node in self.cones and self.is_inlined(node))
            self.levels[node] = (
                epoch,
                depth + (not is_ours and node.op == "call_function" and node.target is not SEED),
            )
        # Inductor computes a pointwise value just before its first use, and so do we.
        latest: dict[Node, Level] = {}
        for node in reversed(self.order):
            needed = min(
                (latest[user] for user in node.users if user.op != "output" and user.target is not COPY),
                default=None,
            )
            if node in self.cones and self.is_inlined(node):
                latest[node] = needed or (epoch + 1, 0)
            elif node not in roots:
                latest[node] = (self.levels[node][0], self.levels[node][1] - 1)
            else:
                if needed and needed[0] == self.levels[node][0] and self.is_movable(node):
                    self.levels[node] = max(needed, self.levels[node])
                latest[node] = self.levels[node]

    def is_movable(self, root: Node) -> bool:
        """Not if it takes one of a call's results, such as var_mean's: the call would then run twice."""
        shares_call = any(each.target is operator.getitem for each in self.cones[root].nodes)
        is_pointwise = root.target is not COPY and self.stored[root].is_pointwise
        return is_pointwise and not shares_call and not self.follows_root(root)

    def follows_root(self, node: Node) -> bool:
        """Whether it can share a kernel with a root that it reads."""
        return any(
            leaf in self.cones and self.levels[leaf] == self.levels[node] for leaf in self.cones[node].leaves
        )

    def group_of(self, root: Node) -> Node:
        while self.groups.setdefault(root, root) is not root:
            root = self.groups[root]
        return root

    def join_roots(self) -> None:
        """Those of one level, if one reads the other, or they share a large tensor or rotary sines."""
        readers: dict[tuple[Node, Level], Node] = {}
        for root in (each for each in self.roots if each.target is not COPY):
            level, cone = self.levels[root], self.cones[root]
            readers[root, level] = root
            sizes = {leaf: leaf.meta["val"].numel() for leaf in cone.leaves if leaf.target is not SEED}
            shared = [
                leaf
                for leaf, size in sizes.items()
                if 2 * size > max(sizes.values())
                or (leaf, level) in readers
                and leaf in self.cones
                and self.levels[leaf] == level
            ]
            shared += [node for node in cone.nodes if node.target in SINES]
            for node in shared:
                self.groups[self.group_of(root)] = self.group_of(readers.setdefault((node, level), root))
            self.group_of(root)

    def takers_of(self, node: Node, roots: set[Node]) -> set[Node]:
        """Who reads it, through nodes that are not stored: roots, or whatever else ends such a chain."""
        takers, seen, waiting = set(), set(), list(node.users)
        while waiting:
            user = waiting.pop()
            if user in roots or not (user in self.cones and self.is_inlined(user)):
                takers.add(user)
            elif user not in seen:
                seen.add(user)
                waiting += user.users
        return takers

    def group_for(self, copy: Node, roots: set[Node]) -> Node | None:
        """The region that computes what it writes, if nothing else reads that input or changes the value."""
        target, leaves = copy.args[0], self.cones[copy].leaves
        if any(leaf.op == "placeholder" and leaf is not target for leaf in leaves):
            return None
        others = (self.takers_of(target, roots) | leaves) - {copy, target}
        if not others or not others <= self.groups.keys() or len(set(map(self.group_of, others))) > 1:
            return None
        start = min(map(self.order.__getitem__, others))
        is_crossed = any(start < self.order[each] < self.order[copy] for each in self.effects)
        return None if is_crossed else self.group_of(others.pop())

    def is_loose(self, copy: Node, roots: set[Node], written: set[int]) -> bool:
        """Whether it can run at any time: nothing else reads its target, and nothing writes what it reads."""
        target = copy.args[0]
        others = self.cones[copy].leaves - {target}
        return (
            self.takers_of(target, roots) == {copy}
            and all(leaf.op == "placeholder" for leaf in others)
            and written.isdisjoint(storages_of(others))
        )

    def join_copies(self) -> None:
        """Each joins the region of its value. The loose ones, such as every layer's counter, share one."""
        roots, loose = set(self.roots), []
        written = storages_of(
            each for node in self.order if has_side_effect(node) for each in written_by(node)
        )
        for copy in (each for each in self.roots if each.target is COPY and not each.users):
            if (group := self.group_for(copy, roots)) is not None:
                self.groups[copy] = group
            elif self.is_loose(copy, roots, written):
                loose.append(copy)
        if len(loose) > 1:
            self.groups |= dict.fromkeys(loose, loose[0])

    def cut(self) -> list[Site]:
        self.find_roots()
        self.assign_levels()
        self.join_roots()
        self.join_copies()
        members: dict[Node, list[Node]] = collections.defaultdict(list)
        for root in (each for each in self.roots if each in self.groups):
            members[self.group_of(root)].append(root)
        return [self.site_of(roots) for roots in members.values()]

    def site_of(self, roots: list[Node]) -> Site:
        own = set(roots)
        nodes = sorted(
            {node for root in roots for node in self.cones[root].nodes}, key=self.order.__getitem__
        )
        leaves = {leaf for root in roots for leaf in self.cones[root].leaves} - own
        inputs = list(
            dict.fromkeys(operand for node in nodes for operand in node.all_input_nodes if operand in leaves)
        )
        outputs = [root for root in roots if not is_cache_write(root) and self.takers_of(root, own) - own]
        return Site(roots, nodes, inputs, outputs)
