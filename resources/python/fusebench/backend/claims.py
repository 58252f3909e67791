"""Lets the ranks of a job share a search, with no collective: by locks on a file beside the database."""

from __future__ import annotations

import contextlib
import fcntl
import math
import os
from collections.abc import Iterator

from fusebench.backend.regions import Region


@contextlib.contextmanager
def claimed(regions: list[Region], database: str) -> Iterator[list[Region]]:
    """This rank's share of those that no other is working on. A lock ends with its process."""
    ranks, rank = int(os.environ.get("WORLD_SIZE", "1")), int(os.environ.get("RANK", "0"))
    if ranks == 1:
        yield regions
        return
    # As cards are dealt, so that each gets some of the costliest.
    dealt = sorted(range(len(regions)), key=lambda position: (position - rank) % ranks)
    own: list[Region] = []
    with open(os.open(database + ".claims", os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
        for region in (regions[position] for position in dealt):
            if len(own) < math.ceil(len(regions) / ranks):
                with contextlib.suppress(BlockingIOError, PermissionError):
                    fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, int(region.key[-7:], 16))
                    own.append(region)
        yield sorted(own, key=Region.cost, reverse=True)
