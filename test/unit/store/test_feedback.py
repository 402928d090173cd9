"""The log of questions and feedback, as a file."""

import stat
from pathlib import Path

import pytest

from app.core.common.errors import InputError
from app.core.store.feedback import Asked, Exchange, Feedback, Log, is_log, read_log

SAMPLES = Path(__file__).parents[2] / "samples"
SAMPLE = SAMPLES / "log-v1.jsonl"
LINES = SAMPLE.read_bytes().splitlines(keepends=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "log.jsonl"


def test_the_sample_gives_each_question_with_its_last_feedback():
    confirmed, corrected, failed, declined = read_log(SAMPLE)
    query = "MATCH (a:Author)-[:WROTE]->(:Book {title: 'Salt Roads'}) RETURN a.name"
    assert confirmed == Exchange("Who wrote Salt Roads?", "answered", (query,), "Ada Reyes", True)
    assert (corrected.question, corrected.right) == ("Who wrote Low Tide?", False)
    assert corrected.cypher == query.replace("Salt Roads", "Low Tide")
    assert (failed.status, failed.cypher, failed.answer) == ("failed", None, "1990")
    assert (declined.status, declined.right) == ("unanswerable", None)


def test_a_log_is_told_from_other_files(path):
    others = "dataset-v2.json", "dataset-v2.csv", "run-v1/journal.jsonl", "run-v1", "absent"
    assert is_log(SAMPLE) and not any(is_log(SAMPLES / name) for name in others)
    for content in (b'{"task": "trellis_log"}\n', b"my notes", b"\xff\xfe", b"[" * 100_000):
        path.write_bytes(content)
        with pytest.raises(InputError, match="not a log"):
            Log(path)
        assert path.read_bytes() == content


def test_what_is_appended_is_read_back_and_is_private(tmp_path):
    path, text = tmp_path / "logs" / "log.jsonl", "图\n\u2028\0 half \ud83d"
    log = Log(path)
    assert is_log(path) and read_log(path) == []
    log.append(Asked(id="a", question="Who?", status="empty", text=text))
    log.append(Feedback(id="a", right=False, cypher="RETURN 1", answer=" "))
    whole = text.replace("\ud83d", "?")
    assert read_log(path) == [Exchange("Who?", "empty", (), whole, False, "RETURN 1", None)]
    log.append(Feedback(id="a", right=True))
    assert read_log(path) == [Exchange("Who?", "empty", (), whole, True)]
    assert Log(path).ids == {"a"} and stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("before", [0, 2])
def test_a_kill_at_any_byte_loses_at_most_that_line(path, before):
    kept, last = b"".join(LINES[:before]), LINES[2].replace(b"And", "图".encode())
    for cut in range(len(last) + 1):
        path.write_bytes(kept + last[:cut])
        earlier = read_log(path)
        assert len(earlier) == before // 2 + (cut >= len(last) - 1)
        Log(path).append(Asked(id="new", question="Next?", status="chat"))
        assert read_log(path) == [*earlier, Exchange("Next?", "chat")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (LINES[0][:40], "the line is damaged"),
        (b'{"task": "Who?"}', "this line was not written by"),
        (LINES[0].replace(b": 1,", b": 2,"), "format version 2 is newer"),
        (LINES[0].replace(b"answered", b"done"), "status: "),
        (LINES[1].replace(b"true", b'"no"'), "right: "),
        (LINES[1].replace(b"true", b'true, "answer": "Bo"'), ".*takes no correction"),
    ],
)
def test_a_bad_line_is_named(path, line, cause):
    path.write_bytes(LINES[0] + b"\n" + line.strip() + b"\n" + LINES[2])
    for opening in (read_log, Log):
        with pytest.raises(InputError, match=f"log.jsonl, line 3: {cause}"):
            opening(path)


def test_logs_may_be_joined_and_split(path, caplog):
    path.write_bytes(b"".join(LINES * 2))
    assert read_log(path) == read_log(SAMPLE)
    path.write_bytes(b"".join(LINES[1:]))
    assert read_log(path) == read_log(SAMPLE)[1:]
    assert "line 1: this feedback is left out" in caplog.text
