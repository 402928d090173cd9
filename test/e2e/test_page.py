"""The page of `trellis serve` in real Chromium. The model's query is the question."""

from contextlib import ExitStack

import pytest

from app.core.agents.writer import dump_system
from app.core.store.feedback import read_log
from support.browser import LEAST_CONTRAST, PATIENCE_MS
from support.runs import MARKUP, made_up_run
from support.serving import TOKEN, serving
from support.systems import basic

pytestmark = pytest.mark.browser

FEES = "MATCH (a:Author)-[w:WROTE]->() RETURN a.name AS author, sum(w.fee) AS fees ORDER BY author"
NAMESAKES = """
CREATE (a:Author {name: 'Ada Reyes'})-[:WROTE]->(:Book {title: 'Salt Roads'}),
       (b:Author {name: 'Bo Reyes'})-[:WROTE]->(:Book {title: 'Low Tide'})
"""


@pytest.fixture(scope="module")
def locked(library_file, tmp_path_factory):
    """A run whose workflow is not conversational, with a token and a log."""
    run = made_up_run(tmp_path_factory.mktemp("run"), rounds=2, say=MARKUP)
    (run / "workflow.yml").write_text(dump_system(basic(talk=False, link=False)))
    log = run / "log.jsonl"
    with serving(library_file, "--log", log, workflow=run, TRELLIS_TOKEN=TOKEN) as served:
        served.kept = log
        yield served


@pytest.fixture(scope="module")
def talking(tmp_path_factory):
    """A conversational workflow, with no token and no log."""
    folder = tmp_path_factory.mktemp("talking")
    (folder / "books.cypher").write_text(NAMESAKES)
    (folder / "books.yml").write_text(dump_system(basic(talk=True, shortcut=0.01)))
    with serving(folder / "books.cypher", workflow=folder / "books.yml") as served:
        yield served


@pytest.fixture
def visit(browser):
    """An error, a breach of the page's policy, or a request to elsewhere fails the test."""
    faults = []

    def open_(served, token=TOKEN, **settings):
        page = stack.enter_context(browser.new_context(**settings)).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "401" in message.text or faults.append(message.text))
        page.on("request", lambda r: r.url.startswith(served.url) or faults.append(r.url))
        page.on("request", lambda r: TOKEN in r.url and faults.append(r.url))
        page.goto(served.url)
        page.wait_for_selector("input:focus")
        if token and page.is_visible("#login"):
            enter(page, token)
            page.wait_for_selector("#question:focus")
        return page

    with ExitStack() as stack:
        yield open_
    assert not faults


def enter(page, text):
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def answered(page):
    page.wait_for_selector("#send")
    return page.locator("article .card").last


def ask(page, question):
    page.focus("#question")
    enter(page, question)
    return answered(page)


def test_nothing_shows_without_the_token_and_a_reload_keeps_it(visit, locked):
    page = visit(locked, token=None)
    enter(page, "guess 图")
    page.wait_for_selector("text=That is not the server's token.")
    assert "made-up" not in page.content()
    enter(page, TOKEN)
    page.wait_for_selector("#suggestions button")
    page.reload()
    page.wait_for_selector("#suggestions button")
    assert TOKEN not in page.content() + locked.log and not page.context.cookies()


def test_a_question_and_its_correction_take_only_the_keyboard(visit, locked):
    page = visit(locked)
    card = ask(page, FEES)
    assert card.locator("th:not([aria-hidden])").all_inner_texts() == ["author", "fees"]
    assert card.locator("td:not(.bar)").all_inner_texts() == [
        "Ada Reyes",
        "30",
        "Bo Lindqvist",
        "5",
    ]
    long, short = (bar.bounding_box()["width"] for bar in card.locator("rect").all())
    assert long == pytest.approx(6 * short, rel=0.01) and not card.locator("pre").is_visible()
    for key in ("Shift+Tab", "Shift+Tab", "Shift+Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    page.wait_for_selector(".right[aria-pressed=true]")
    assert card.locator("pre").inner_text() == FEES and read_log(locked.kept)[-1].right
    for key in ("Tab", "Enter", "4", "Tab", *"RETURN 4", "Tab", "Enter"):
        page.keyboard.press(key)
    page.wait_for_selector(".wrong:focus")
    last = read_log(locked.kept)[-1]
    assert (last.question, last.right, last.answer, last.cypher) == (FEES, False, "4", "RETURN 4")


def test_a_chart_is_drawn_only_where_it_suits(visit, locked):
    page = visit(locked)
    for query, bars, points in [
        ("MATCH (b:Book) RETURN b.title, b.year AS published", 0, 0),
        ("UNWIND [1, 2] AS n RETURN 'a', n AS orderID", 0, 0),
        ("UNWIND [-1, 2] AS n RETURN 'a', n", 2, 0),
        ("UNWIND range(1, 5) AS n RETURN 1990 + n AS year, n * n AS sold", 0, 5),
    ]:
        card = ask(page, query)
        assert card.locator("table").count() == 1
        assert (card.locator("rect").count(), card.locator("circle").count()) == (bars, points)
        page.click("#again")
    cut = ask(page, "UNWIND range(1, 1001) AS n RETURN n")
    assert cut.locator("td").count() == 1000 and "first 1,000 rows" in cut.inner_text()


def test_values_are_shown_as_they_are_and_text_stays_text(visit, locked):
    page = visit(locked)
    assert MARKUP.strip() in page.inner_text("#suggestions") and MARKUP.strip() in page.title()
    text = MARKUP.replace("'", "\\'")
    values = f"'{text}' AS `<img src=x>`, 9007199254740993, 0.1 + 0.2, null, [1, 2], b"
    card = ask(page, f"MATCH (b:Book {{year: 1990}}) RETURN {values}")
    book = "Book (title: Salt Roads, year: 1990)"
    cells = card.locator("td").all_text_contents()
    assert cells == [MARKUP, "9007199254740993", "0.3", "none", "1, 2", book]
    assert page.locator("img").count() == 0 and page.evaluate("window.ran") is None
    policy = page.request.get(locked.url).headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy


def test_a_failure_takes_a_correction_and_an_outage_keeps_the_question(visit, locked):
    page = visit(locked)
    ask(page, "MATCH (b:Book) DETACH DELETE b").locator(".wrong").click()
    page.wait_for_selector(".wrong[aria-pressed=true]")
    assert read_log(locked.kept)[-1].status == "failed"
    assert "unavailable" in ask(page, "outage").inner_text()
    assert page.input_value("#question") == "outage"
    page.fill("#question", "RETURN 'held'")
    page.click("#send")
    page.click("#stop")
    assert answered(page).inner_text() == "Stopped."


def test_a_conversation_asks_back_and_follows_up(visit, talking):
    page = visit(talking)
    assert ask(page, "Hello").locator("button").count() == 0
    ask(page, "Which books did Reyes write?").locator("button", has_text="Ada Reyes").click()
    assert "Salt Roads" in answered(page).inner_text()
    card = ask(page, "And Bo Reyes?")
    assert "Which books did Bo Reyes write?" in card.inner_text()
    assert "Low Tide" in card.inner_text()
    card.locator("summary").click()
    assert "Author.name = Bo Reyes" in card.inner_text()
    card.locator(".right").click()
    assert "not being kept" in card.inner_text() and "--log" in page.inner_text("#keeping")
    page.click("#again")
    page.wait_for_selector("#welcome")
    with page.expect_request("**/completions") as sent:
        ask(page, "Hello")
    assert len(sent.value.post_data_json["messages"]) == page.locator("article").count() == 1


def test_it_fits_a_phone_and_can_be_read_in_both_schemes(visit, locked):
    page = visit(locked, viewport={"width": 320, "height": 640}, is_mobile=True)
    ask(page, f"RETURN {', '.join(f'{10**12 + n}' for n in range(9))}, '{'x' * 200}'")
    ask(page, FEES).locator(".wrong").click()
    page.wait_for_selector(".wrong[aria-pressed=true]")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        contrast, background = page.evaluate(LEAST_CONTRAST)
        assert contrast >= 4.5 and (background > 0.5) == (scheme == "light")
