"""What the terminal shows of a search: its progress, and its result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

from ..jobs.optimize import OptimizationResult
from ..report.words import spent
from ..search.engine import Progress
from ..search.forecast import Forecast
from ..search.options import Budget
from ..store.records import Comparison, HeldOut
from .output import emit_json, note, print_stand_ins, say, status, table

_MOST_BROKEN = 5


@contextmanager
def progress_line(budget: Budget) -> Iterator[Callable[[Progress | str], None]]:
    """Prints a line as each round ends, and keeps a status line for what is going on."""
    with status() as show:

        def update(now: Progress | str) -> None:
            if isinstance(now, str):
                show(now)
                return
            state = f"best {now.best_score:.0%} | {spent(now.spend)}{_time_left(now, budget)}"
            line = f"round {now.round_number}/{now.rounds} | {state} | {now.activity}"
            (note if now.judged else show)(line)

        yield update


def print_forecast(expected: Forecast, rows: int, *, made: bool, json: bool) -> None:
    if json:
        emit_json({"dry_run": True, "rows": rows, **asdict(expected)})
        return
    dollars = "" if expected.usd is None else f" (${expected.usd:.2f})"
    say(f"Expect about {expected.tokens:,} tokens{dollars}, for {expected.row_runs:,} row runs.")
    say(f"The least useful budget is {expected.least_tokens:,} tokens.")
    say(f"If no child were dropped early, it would take about {expected.most_tokens:,}.")
    if made:
        say("A large model also writes the rows, which this leaves out.")


def print_result(result: OptimizationResult, json: bool, *, made_rows: bool = False) -> None:
    if json:
        emit_json(result.model_dump(mode="json", exclude={"format_version"}))
        return
    say(f"\n{result.test.verdict}")
    levels_table(result.test, "template", "winner")
    for question in result.broken[:_MOST_BROKEN]:
        say(f"It broke: {question}")
    if result.broken[_MOST_BROKEN:]:
        say(f"The report shows the other {len(result.broken) - _MOST_BROKEN} that it broke.")
    print_stand_ins(result.stand_ins)
    if made_rows:
        say("Trellis wrote these rows. People's questions may score lower: try `trellis eval`.")
    say(f"\nRound {result.best_round} won. {result.stop_detail} Spent: {spent(result.spend)}.")
    if len(result.front) > 1:
        say("Quality against cost:")
        rows = [(f"{p.estimate:.0%}", f"{p.tokens_per_row:,.0f}", p.file) for p in result.front]
        table(["search score", "tokens a row", "file"], rows)
    say(f"Workflow: {result.workflow}\nReport: {result.report}")


def levels_table(test: HeldOut, before: str, after: str) -> None:
    parts = [*test.by_level.items(), ("all", test)]
    rows = [(name, p.rows, f"{p.baseline:.0%}", f"{p.best:.0%}", points(p)) for name, p in parts]
    table(["level", "rows", before, after, "gain"], rows)


def points(found: Comparison) -> str:
    low, high = (100 * end for end in found.interval)
    return f"{100 * found.gain:+.0f} points (95%: {low:+.0f} to {high:+.0f})"


def _time_left(now: Progress, budget: Budget) -> str:
    """By the pace so far, to whichever limit comes first. The final test counts as a round."""
    spend = now.spend
    shares = [
        (now.round_number - (not now.judged)) / (now.rounds + 1),
        spend.tokens / budget.tokens if budget.tokens else 0,
        (spend.usd or 0) / budget.usd if budget.usd else 0,
        spend.seconds / 60 / budget.minutes if budget.minutes else 0,
    ]
    if not (done := min(max(shares), 1)):
        return ""
    seconds = spend.seconds * (1 - done) / done
    return f" | about {seconds / 60:.0f} min left" if seconds >= 90 else f" | {seconds:.0f} s left"
