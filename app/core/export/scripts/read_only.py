"""Runs a model's Cypher only if Neo4j's plan for it does nothing but read the graph."""

import logging
import re
from collections.abc import Iterator
from typing import Any

import neo4j

SECONDS = 10
ROWS = 100

_REFUSED = re.compile(r"LoadCSV|ProcedureCall|Show|Terminate|Administration")
_ALLOWED_CALL = re.compile(
    r"db\.(labels|relationshipTypes|propertyKeys|index\.(fulltext|vector)\.query\w+)\("
)


class Refused(ValueError):
    """The query was not run."""


class ReadOnly:
    """Has a driver's `execute_query`. Its transactions only read, and are never committed."""

    def __init__(self, driver: neo4j.Driver, database: str | None = None) -> None:
        self.driver, self.database = driver, database

    def execute_query(
        self, query_: str, parameters_: dict[str, Any] | None = None, **_: Any
    ) -> neo4j.EagerResult:
        mode = neo4j.READ_ACCESS
        with self.driver.session(database=self.database, default_access_mode=mode) as session:
            transaction = session.begin_transaction(timeout=SECONDS)
            try:
                query = query_.removeprefix("EXPLAIN ")  # A library may ask for the plan too.
                _check(transaction.run(f"EXPLAIN {query}", parameters_).consume(), query)
                result = transaction.run(query_, parameters_)
                keys, records = list(result.keys()), result.fetch(ROWS)
                if result.peek() is not None:
                    logging.getLogger(__name__).warning("only the first %d rows are used", ROWS)
                return neo4j.EagerResult(records, result.consume(), keys)
            finally:
                transaction.close()


def _check(summary: neo4j.ResultSummary, query: str) -> None:
    if summary.query_type != "r" or not summary.plan:
        raise Refused(f"refused a query that does more than read: {query}")
    for step in _steps(summary.plan):
        kind, details = step["operatorType"].partition("@")[0], step["args"].get("Details", "")
        if _REFUSED.match(kind) and not (kind == "ProcedureCall" and _ALLOWED_CALL.match(details)):
            raise Refused(f"refused a query whose plan has {kind}: {query}")


def _steps(plan: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield plan
    for child in plan.get("children", ()):
        yield from _steps(child)
