"""The report in real Chromium."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import pytest

from app.core.report import rows
from app.core.report.page import write_report
from app.core.search.history import read_run
from support.browser import LEAST_CONTRAST, PATIENCE_MS
from support.cli import trellis
from support.learner import learner, sums
from support.runs import MARKUP, made_up_run
from support.server import Server
from support.systems import chained

pytestmark = pytest.mark.browser

ROWS = "#table tbody tr"
ROUND = "article:visible"


@pytest.fixture
def visit(browser):
    """Opens a report. Any error on the page, and any request for more, fails the test."""
    faults = []

    def open_(report, address="", **settings):
        page = stack.enter_context(browser.new_context(offline=True, **settings)).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda r: r.url.startswith(report.as_uri()) or faults.append(r.url))
        page.goto(report.as_uri() + address)
        return page

    with ExitStack() as stack:
        yield open_
    assert not faults


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return write_report(made_up_run(tmp_path_factory.mktemp("run"), rounds=12, rows=70))


@pytest.fixture(scope="module")
def history(report):
    return read_run(report.parent)


def open_row(page):
    page.locator(ROWS).first.click()
    page.wait_for_selector("dialog[open]")
    return page.locator("dialog")


def test_from_a_search_to_the_trace_of_a_fixed_row(visit, library_file, tmp_path):
    (dataset := tmp_path / "sums.json").write_text(json.dumps([r.model_dump() for r in sums()]))
    # Playwright keeps an event loop running in this thread.
    with Server(learner) as server, ThreadPoolExecutor() as thread:
        inputs = "--graph", library_file, "--dataset", dataset, "--out", tmp_path / "run"
        model = "--endpoint", server.url, "--model", "learner", "--price", "100,100"
        command = "optimize", *inputs, *model, "--rounds", 2, "--json"
        result = thread.submit(trellis, *command).result().json()
    page = visit(tmp_path / "run" / "report.html")
    cost = f"The search cost {result['tokens']:,} tokens, ${result['usd']:.2f}."
    assert page.inner_text("#verdict") == f"{result['test']['verdict']} {cost}"
    assert "query_operator" in page.text_content(".drawing .edited")
    assert page.locator("#levels tbody th").all_inner_texts() == ["L1", "L2", "All"]

    page.get_by_role("radio", name="fixed").check()
    assert page.locator(ROWS).count() == result["test"]["fixed"] > 0
    row = next(row for row in sums() if row.task in page.locator(ROWS).first.inner_text())
    before, after = open_row(page).locator(".sides section").all()
    assert "Template wrong" in before.inner_text() and "RETURN 7" in before.inner_text()
    assert "Winner right" in after.inner_text() and row.cypher in after.inner_text()
    assert after.locator("li pre").last.inner_text() == row.verifier
    after.get_by_text("Prompt", exact=True).first.click()
    assert "Graph schema" in after.inner_text() and row.task in after.inner_text()


def test_a_click_shows_a_rounds_edit_diff_reflection_and_fate(visit, report, history):
    page = visit(report)
    assert history.best.edit.description in page.text_content(ROUND)
    node = next(node for node in history.rounds.values() if not node.kept)
    page.check(f".lines input[value='{node.number}']")
    for text in (node.edit.description, node.edit.reflection, node.verdict.why, "dropped"):
        assert text in page.text_content(ROUND)
    lesson = node.edit.description.partition(": ")[2]
    assert page.locator(f"{ROUND} ins", has_text=lesson).count() == 1
    assert node.edit.description in visit(report, f"#round-{node.number}").text_content(ROUND)
    assert page.url.endswith(f"#round-{node.number}")

    page.get_by_role("link", name="See its rows").click()
    tally, counts = node.against(node.parent), page.locator("#filters label").all_inner_texts()
    assert {f"fixed {tally.fixed:g}", f"broken {tally.broken:g}", "all 70"} <= set(counts)

    page.click("#search a[href='#round-1'] circle")
    page.wait_for_selector("article[data-round='1']")


def test_the_rows_are_paged_and_searched(visit, report, history):
    page = visit(report)
    assert page.locator(ROWS).count() == len(history.test)
    page.select_option("#comparison", "search")
    assert page.inner_text("#count") == "50 of 70 shown"
    page.click("#more")
    assert page.locator(ROWS).count() == 70 and page.is_hidden("#more")
    row = history.started.validation[3]
    page.fill("#find", row.verifier.upper())
    assert page.locator(f"{ROWS} button").all_inner_texts() == [row.task]
    page.fill("#find", ".*(")
    assert page.inner_text("#count") == "No rows match."


def test_the_keyboard_is_enough(visit, report):
    page = visit(report)

    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to(".lines input")
    before = page.inner_text(ROUND)
    page.keyboard.press("ArrowUp")
    assert page.inner_text(ROUND) != before
    tab_to(f"{ROWS} button")
    question = page.inner_text(":focus")
    page.keyboard.press("Enter")
    page.wait_for_selector("dialog[open]")
    assert page.inner_text("#question") == question
    tab_to("dialog summary")
    page.keyboard.press("Escape")
    assert page.is_hidden("dialog") and page.inner_text(":focus") == question


def test_markup_stays_text(visit, tmp_path):
    page = visit(write_report(made_up_run(tmp_path, say=MARKUP)))
    assert MARKUP in page.title() and MARKUP in page.inner_text(ROUND)
    assert MARKUP in page.locator(ROWS).first.inner_text()
    texts = open_row(page).locator("h2, pre").all_text_contents()
    assert len(texts) > 10 and all(MARKUP in text for text in texts)
    assert page.locator("img").count() == 0 and page.evaluate("window.ran") is None


def test_nothing_overflows_a_phone(visit, tmp_path):
    wide = replace(chained(A=["abd", "acd"], B=["e"], C=["f"]), reasoner="DUAL")
    report = write_report(made_up_run(tmp_path, template=wide, say="W" * 120))
    page = visit(report, viewport={"width": 360, "height": 640}, has_touch=True)
    spilling = """[...document.querySelectorAll("html, .card, .tiles > *, .rounds, #trace-body")]
        .filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.outerHTML.slice(0, 80))"""
    assert page.evaluate(spilling) == []
    open_row(page)
    assert page.evaluate(spilling) == []
    page.tap("dialog button")
    assert page.is_hidden("dialog")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_the_contrast_that_wcag_asks(visit, report, scheme):
    page = visit(report, color_scheme=scheme)
    open_row(page)
    contrast, background = page.evaluate(LEAST_CONTRAST)
    assert contrast >= 4.5 and (background > 0.5) == (scheme == "light")


def test_an_unfinished_run_with_traces_left_out(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "MOST_TRACE_BYTES", 0)
    page = visit(write_report(made_up_run(tmp_path, finished=False)))
    assert page.inner_text("#verdict").startswith("Unfinished")
    assert "CypherExecutor" in open_row(page).locator("section", has_text="so far").inner_text()
    page.keyboard.press("Escape")
    page.select_option("#comparison", "3" if read_run(tmp_path).best.number != 3 else "4")
    assert "left out to keep the page small" in open_row(page).inner_text()


def test_a_run_that_has_scored_nothing(visit, tmp_path):
    journal = made_up_run(tmp_path, rounds=1) / "journal.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:3]))
    page = visit(write_report(tmp_path))
    assert "no row has been scored" in page.inner_text("#verdict")
    assert page.inner_text("#count") == "No rows match."


def test_without_javascript_the_result_is_still_there(visit, report, history):
    text = visit(report, java_script_enabled=False).inner_text("main")
    assert history.result.test.verdict in text and history.best.edit.reflection in text
