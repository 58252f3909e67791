"""Finds and stores the faster side of each of a graph's regions, within the budget and the free memory."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

from fusebench.backend import process
from fusebench.backend.claims import claimed
from fusebench.backend.contest import Referee, entry_for, has_room_for, wrapper_of
from fusebench.backend.matmul_regions import settle_overlaps
from fusebench.backend.native_call import NativeSide, why_unfit
from fusebench.backend.regions import Region
from fusebench.backend.server import Server
from fusebench.backend.triton_configs import Configs, with_configs
from fusebench.backend.verdicts import Verdict, judge, stored_verdicts
from fusebench.runtime._kernels import Entry

# Of the time that is left, for the native kernels and then for Triton's. The contests get the rest.
NATIVE_SHARE = 0.45
TRITON_SHARE = 0.55


class Search:
    """`graph` has the whole graph's model, name and phase, as the server takes them."""

    def __init__(
        self, server: Server, graph: Entry, settings: dict[str, str], allowance: process.Allowance
    ) -> None:
        self.server, self.graph, self.settings, self.allowance = server, graph, settings, allowance
        self.regions: list[Region] = []
        self.verdicts: dict[str, Verdict] = {}
        self.has_open_kernels = False
        self.lacked_memory = False

    def is_finished(self) -> bool:
        return not self.has_open_kernels and all(each.isFinal for each in self.verdicts.values())

    def why_unfinished(self) -> str:
        """A line for the user, if one is due."""
        if self.lacked_memory:
            return "Inductor's own code runs for some regions, since the GPU has too little free memory"
        if self.is_finished() or process.spent_seconds == 0:
            return ""
        return "the search is not finished; the next process goes on, or raise FUSEBENCH_BUDGET"

    def open_among(self, regions: list[Region]) -> list[Region]:
        return [region for region in regions if not self.verdicts[region.key].isFinal]

    def choose(self, regions: list[Region]) -> list[NativeSide]:
        """Those whose native side is kept, ready to run."""
        self.regions = regions
        self.verdicts = dict.fromkeys((region.key for region in regions), Verdict())
        self.look_up(regions)
        if self.open_among(regions) and self.allowance.seconds() > process.FEWEST_SECONDS:
            with process.failing_safely(), self.server.in_use(), self.allowance.spending():
                self.share(self.fitting(self.open_among(regions)))
        sides = self.native_sides(
            [region for region in regions if self.verdicts[region.key].kept == "native"], build=True
        )
        settle_overlaps(regions, self.verdicts)
        sides = [side for side in sides if side.region.sites]
        for side in sides:
            side.load()
        return sides

    def plans_of(self, regions: list[Region], build: bool) -> list[Entry]:
        graphs = [region.message() for region in regions]
        return list(self.server.ask("native", graphs=graphs, settings=self.settings, build=build))

    def templates_among(self, regions: list[Region]) -> list[Region]:
        """Those whose matmul the native compiler can give an epilogue."""
        plans = self.plans_of(regions, build=False)
        return [
            region for region, plan in zip(regions, plans, strict=True) if "template" in plan.get("kinds", ())
        ]

    def look_up(self, regions: list[Region]) -> None:
        if process.keep() == "inductor":
            self.verdicts = dict.fromkeys(
                self.verdicts, Verdict("inductor", "FUSEBENCH_KEEP is inductor.", True)
            )
        elif process.keep() == "native":
            for side in self.native_sides(regions, build=False):
                self.verdicts[side.region.key] = Verdict(
                    "native", "FUSEBENCH_KEEP is native.", side.plan["state"] == "complete"
                )
        else:
            self.verdicts |= stored_verdicts(
                self.server.ask("find", regions=[region.key for region in regions])
            )

    def native_sides(self, regions: list[Region], build: bool) -> list[NativeSide]:
        """Those that are tuned and checked. The others get a verdict that says why not."""
        sides = []
        for region, plan in zip(regions, self.plans_of(regions, build), strict=True):
            fault = plan["reason"] if plan["state"] == "failed" else why_unfit(region, plan)
            if fault or plan["state"] == "failed":
                self.verdicts[region.key] = Verdict(reason=f"The native side fails: {fault}.", isFinal=True)
            elif plan["state"] != "untuned":
                sides.append(NativeSide(region, plan, self.server.device))
            elif plan["reason"]:
                self.verdicts[region.key] = Verdict(
                    reason=f"The native side could not be tuned for now: {plan['reason']}."
                )
            elif self.verdicts[region.key].kept == "native":
                self.verdicts[region.key] = Verdict()
        return sides

    def fitting(self, regions: list[Region]) -> list[Region]:
        self.store_regions(regions, {})  # So that `fusebench tune` finds those that do not fit, too.
        fitting = [region for region in regions if has_room_for(self.server.device, region.size_bytes())]
        for region in regions:
            if region not in fitting and self.verdicts[region.key].nativeUs is None:
                self.verdicts[region.key] = Verdict(
                    reason="The GPU had too little free memory to measure it."
                )
                self.lacked_memory = True
        return fitting

    def share(self, waiting: list[Region]) -> None:
        while waiting and self.allowance.seconds() > process.FEWEST_SECONDS:
            with claimed(waiting, self.server.database) as own:
                self.look_up(waiting)  # Another rank may just have finished them.
                if unsettled := self.open_among(own):
                    self.settle(unsettled)
                    self.store()
                elif not own:
                    time.sleep(0.25)
            waiting = [region for region in self.open_among(waiting) if region not in own]

    def store_regions(self, regions: list[Region], wrappers: dict[str, str]) -> None:
        graphs = [region.message() | {"model": self.regions_model()} for region in regions]
        self.server.ask(
            "store",
            graphs=[
                each | ({"wrapper": wrappers[each["name"]]} if each["name"] in wrappers else {})
                for each in graphs
            ],
        )

    def regions_model(self) -> str:
        return f"{self.graph['model']} regions"

    def tune(self, regions: list[Region], origin: str, share: float, **fields: Any) -> None:
        repeats = {region.key: len(region.sites) for region in regions}
        if repeats and self.allowance.seconds() > process.FEWEST_SECONDS:
            self.server.tune(
                share * self.allowance.seconds(),
                model=self.regions_model(),
                repeats=repeats,
                origin=origin,
                **fields,
            )

    def settle(self, regions: list[Region]) -> None:
        if process.keep() == "native":
            self.tune(regions, "native", 1, settings=self.settings)
            self.look_up(regions)
            return
        referee = Referee(self.server.device)
        try:
            self.hold_contests(regions, referee)
        finally:
            referee.child.close()

    def generate(self, regions: list[Region], wrappers: dict[str, str]) -> Iterator[None]:
        """Inductor's side of one region after another."""
        for region in self.open_among(regions):
            if region.key not in wrappers and self.allowance.seconds() > 0:
                try:
                    wrappers[region.key] = wrapper_of(
                        region, self.server.device, self.graph["phase"] == "inference"
                    )
                except Exception as error:
                    process.log.info("Inductor cannot compile %s alone", region.key, exc_info=True)
                    self.verdicts[region.key] = Verdict(
                        reason=f"Inductor cannot compile it alone: {error!s:.200}", isFinal=True
                    )
                yield

    def hold_contests(self, regions: list[Region], referee: Referee) -> None:
        wrappers: dict[str, str] = {}
        started = time.monotonic()
        self.tune(
            regions,
            "native",
            NATIVE_SHARE,
            settings=self.settings,
            meanwhile=self.generate(regions, wrappers),
        )
        sides = self.native_sides(regions, build=True)
        process.log.info(
            "Native kernels of %d of %d regions are ready after %.1f s",
            len(sides),
            len(regions),
            time.monotonic() - started,
        )
        list(self.generate([side.region for side in sides], wrappers))
        sides = [side for side in sides if side.region.key in wrappers]
        self.store_regions([side.region for side in sides], wrappers)
        untuned = [
            side.region
            for side in sides
            if self.server.ask("triton", wrapper=wrappers[side.region.key])["open"]
        ]
        process.log.info("Inductor's sides are generated after %.1f s", time.monotonic() - started)
        self.tune(untuned, "inductor", TRITON_SHARE)
        process.log.info("Triton's kernels are tuned after %.1f s", time.monotonic() - started)

        entries, are_final = [], []
        for side in sides:
            triton = self.server.ask("triton", wrapper=wrappers[side.region.key])
            native = wrapper_of(side.region, side.device, self.graph["phase"] == "inference", side)
            entries.append(
                entry_for(side, [with_configs(wrappers[side.region.key], triton["configs"]), native])
            )
            are_final.append(side.plan["state"] == "complete" and not triton["open"])
        for side, is_final, result in zip(
            sides, are_final, referee.hold(entries, self.allowance), strict=False
        ):
            region = side.region
            self.verdicts[region.key] = judge(result, region.size_bytes(), is_final, region.room_bytes)
        process.log.info("The contests are over after %.1f s", time.monotonic() - started)

    def store(self, **parts: str) -> None:
        records = [
            self.verdicts[region.key].record(
                region.key, region.example.nodes, len(region.sites), self.server.device_model
            )
            for region in self.regions
        ]
        self.server.ask("store", graphs=[self.graph | parts | {"regions": records}])

    def configs_for(self, wrapper: str) -> Configs:
        """The best, for the Triton kernels that are left in the whole graph's wrapper."""
        self.store(wrapper=wrapper)
        triton = self.server.ask("triton", wrapper=wrapper)
        if (
            triton["open"]
            and self.allowance.seconds() > process.FEWEST_SECONDS
            and has_room_for(self.server.device, 0)
        ):
            with process.failing_safely(), self.server.in_use(), self.allowance.spending():
                graphs = {self.graph["name"]: 1}
                self.server.tune(
                    self.allowance.seconds(),
                    model=self.graph["model"],
                    repeats=graphs,
                    origin="inductor",
                    kernels=triton["open"],
                )
            triton = self.server.ask("triton", wrapper=wrapper)
        self.has_open_kernels = bool(triton["open"])
        return dict(triton["configs"])
