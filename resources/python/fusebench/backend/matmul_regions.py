"""Regions that hold a library matmul: alone, for its algorithms, or with its reader, as a template.

The second kind overlaps the first, and the plain regions. Of those that overlap, the larger gain is kept.
"""

from __future__ import annotations

import bisect
import math

from torch.fx import Node

from fusebench.backend import process
from fusebench.backend.cutting import Cutter, Site, has_side_effect, is_matmul
from fusebench.backend.regions import Region
from fusebench.backend.verdicts import SMALLEST_GAIN, Verdict


class MatmulCutter:
    """Goes on from a cutter that has cut its graph into `plain` sites."""

    def __init__(self, cutter: Cutter, candidates: list[Node], plain: list[Site]) -> None:
        self.cutter, self.plain = cutter, plain
        self.effects = [position for node, position in cutter.order.items() if has_side_effect(node)]
        self.matmuls: list[Node] = []
        for node in candidates:
            is_library = is_matmul(node) and node not in cutter.cones and cutter.is_leaf(node)
            if is_library and (cone := cutter.cone_of(node)) is not None:
                cutter.cones[node] = cone
                self.matmuls.append(node)

    def bare_sites(self) -> list[Site]:
        if "library_matmul" in process.rewrites_off():
            return []
        return [self.cutter.site_of([node]) for node in self.matmuls if node.meta["val"].is_cuda]

    def can_join(self, matmul: Node, site: Site) -> bool:
        """It moves down to the site, so nothing else may wait for it, and nothing may change its operands."""
        order, own = self.cutter.order, set(site.roots)
        is_awaited = any(taker.op != "output" for taker in self.cutter.takers_of(matmul, own) - own)
        is_crossed = bisect.bisect(self.effects, order[matmul]) != bisect.bisect(
            self.effects, order[site.roots[-1]]
        )
        return matmul.meta["val"].itemsize == 2 and not is_awaited and not is_crossed

    def epilogue_sites(self) -> list[Site]:
        """Each with the last matmul that it reads. It loads the results of any others, as of a gate."""
        if "matmul_epilogue" in process.rewrites_off():
            return []
        matmuls, sites = set(self.matmuls), []
        for site in self.plain:
            joinable = [each for each in site.inputs if each in matmuls and self.can_join(each, site)]
            if joinable and not any(map(has_side_effect, site.roots)):
                sites.append(self.cutter.site_of(sorted([max(joinable), *site.roots])))
        return sites


def gain_us(verdict: Verdict) -> float:
    if verdict.kept != "native" or verdict.inductorUs is None or verdict.nativeUs is None:
        return 0
    return verdict.inductorUs - verdict.nativeUs


def settle_overlaps(regions: list[Region], verdicts: dict[str, Verdict]) -> None:
    """Takes from each region the sites at which an overlapping one is kept."""
    kept = [
        (site, region) for region in regions if verdicts[region.key].kept == "native" for site in region.sites
    ]
    owners: dict[Node, tuple[Site, Region]] = {}
    for site, region in sorted(kept, key=lambda each: len(each[0].roots)):
        rivals = dict(owners[root] for root in site.roots if root in owners)
        verdict = verdicts[region.key]
        # With no times, it is kept by the user's wish.
        lead_us = gain_us(verdict) - SMALLEST_GAIN * verdict.nativeUs if verdict.nativeUs else math.inf
        if rivals and lead_us <= sum(gain_us(verdicts[rival.key]) for rival in rivals.values()):
            region.sites.remove(site)
            continue
        for rival_site, rival in rivals.items():
            rival.sites.remove(rival_site)
        owners |= dict.fromkeys(site.roots, (site, region))
