"""A database's tables, for notebooks and CI."""

from __future__ import annotations

import os
from dataclasses import dataclass

from fusebench.programs import FusebenchError, ask

# By column. An unknown figure is None.
Row = dict[str, int | float | str | None]


@dataclass(frozen=True)
class Database:
    path: str | None
    run: str | None

    def flags(self, **filters: str | None) -> list[str]:
        given = {"db": self.path, "run": self.run, **filters}
        return [f"--{name}={value}" for name, value in given.items() if value is not None]

    def table(
        self,
        name: str,
        *,
        model: str | None = None,
        graph: str | None = None,
        kernel: str | None = None,
        origin: str | None = None,
    ) -> list[Row]:
        """As `fusebench export` has it, with the same filters."""
        rows: list[Row] = ask(
            "export", *self.flags(model=model, graph=graph, kernel=kernel, origin=origin), "--", name
        )
        return rows

    def query(self, sql: str) -> list[Row]:
        """One SELECT over those tables."""
        rows: list[Row] = ask("query", *self.flags(), "--", sql)
        return rows


def open(db: str | os.PathLike[str] | None = None, run: str | None = None) -> Database:
    """By default, the latest run of the database that the commands use."""
    if db is not None and not os.path.isfile(db):
        raise FusebenchError(f"{os.fspath(db)}: there is no such database")
    return Database(None if db is None else os.path.abspath(db), run)
