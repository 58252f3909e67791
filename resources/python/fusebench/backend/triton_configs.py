"""Writes tuned configs into a wrapper's source, where they cost nothing at run time and are cached."""

from __future__ import annotations

import re
from typing import Any

# By kernel name.
Configs = dict[str, dict[str, int]]
# From a kernel's decorator to its name.
HEAD = re.compile(
    r"^(?P<indent> *)@triton_heuristics\."
    r"(?:pointwise|(?:persistent_|cooperative_)?reduction|split_scan)\(\n"
    r"(?P<arguments>(?:(?P=indent) +\w+=.*\n)+)"
    r"(?P<rest>(?P=indent)\)\n(?P=indent)@triton\.jit.*\n(?P=indent)def (?P<name>\w+)\()",
    re.MULTILINE,
)


def with_configs(wrapper: str, configs: Configs) -> str:
    """Each line keeps its number."""

    def fix(head: re.Match[str]) -> str:
        if head["name"] not in configs:
            return head[0]
        lines = head["arguments"].splitlines()
        kept = [
            line.rstrip(", ") + ",\n"
            for line in lines
            if line.lstrip().startswith(("filename=", "triton_meta=", "inductor_meta="))
        ]
        indent, config = head["indent"], configs[head["name"]]
        decorator = f"{indent}@triton_heuristics.fixed_config(\n{indent}    config={config},"
        return decorator + "\n" * (len(lines) - len(kept)) + "".join(kept) + head["rest"]

    return HEAD.sub(fix, wrapper)


def fix_configs(graph: Any, wrapper: Any, configs: Configs) -> None:
    """In a GraphLowering's generated wrapper. PyTorch 2.16 builds each kernel from a copy of its source."""
    wrapper.value = with_configs(wrapper.value, configs)
    copies = getattr(graph.wrapper_code, "kernel_sources", {})
    for name in copies.keys() & configs.keys():
        own_name, source = copies[name]
        copies[name] = own_name, with_configs(source, {own_name: configs[name]})
