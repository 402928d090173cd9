"""Views of a history: the result, the quality and cost front, and each round's files."""

from collections.abc import Callable

from ..store.folder import RESULT, RunStore, round_file
from ..store.lines import FORMAT_VERSION
from ..store.records import FrontPoint, SearchResult, Stopped
from .final_test import rows_due
from .history import History, Round
from .interval import held_out
from .race import least_rows


def front(history: History) -> list[FrontPoint]:
    """Cheapest first, ending at the best round. Rounds dropped after a glance are left out."""
    best, estimates = history.best, history.estimates()
    enough = min(least_rows(len(history.pool), history.started.batch), best.rows)
    cheaper = [
        node
        for node in history.rounds.values()
        if (node.kept or node.rows >= enough)
        and node.tokens_per_row < best.tokens_per_row
        and estimates[node.number] < estimates[best.number]
    ]
    points: list[Round] = []
    for node in sorted(cheaper, key=lambda n: (n.tokens_per_row, -estimates[n.number])):
        if not points or estimates[node.number] > estimates[points[-1].number]:
            points.append(node)
    return [
        FrontPoint(
            round_number=node.number,
            estimate=estimates[node.number],
            tokens_per_row=node.tokens_per_row,
            file=round_file(node.number),
        )
        for node in (*points, best)
    ]


def search_result(history: History, stopped: Stopped) -> SearchResult:
    def tested(node: Round, row: str) -> float | None:
        return node.test[row].score if row in node.test else None

    template, best = history.template, history.best
    due, _ = rows_due(history)
    scores = [(history.test[row], tested(template, row), tested(best, row)) for row in due]
    return SearchResult(
        best_round=best.number,
        best_score=best.score,
        rounds=len(history.rounds),
        stop_reason=stopped.reason,
        stop_detail=stopped.detail,
        tokens=history.spend.tokens,
        usd=history.spend.usd,
        spend=history.spend,
        test=held_out(scores, same=best is template),
        front=front(history),
        stand_ins=history.started.stand_ins,
    )


def broken_questions(history: History) -> list[str]:
    """The held-out rows on which the winner did worse than the template."""
    before, after = history.template.test, history.best.test
    scores = ((row, before[row].score, after[row].score) for row in after if row in before)
    return [history.test[row].task for row, a, b in scores if a and b is not None and b < a]


def write_round(store: RunStore, node: Round, estimate: float) -> None:
    edit = node.edit
    store.write(round_file(node.number), edit.workflow)
    store.write(
        round_file(node.number, RESULT),
        {
            "format_version": FORMAT_VERSION,
            **edit.model_dump(include={"round_number", "parent", "kind", "description"}),
            "reflection": edit.reflection,
            "kept": node.kept,
            "why": node.verdict.why if node.verdict else "",
            "score": node.score,
            "estimate": estimate,
            "rows": node.rows,
            "tokens_per_row": node.tokens_per_row,
            "scores": {row: score.score for row, score in node.scores.items()},
        },
    )


def write_run(
    store: RunStore, history: History, result: SearchResult, export: Callable[[str], str | bytes]
) -> None:
    """Rounds are written again, since parents and contenders ran more rows after their turn."""
    for number, estimate in history.estimates().items():
        write_round(store, history.rounds[number], estimate)
    store.write(RESULT, result.model_dump())
    store.write(history.started.winner_file, export(history.best.edit.workflow))
