import pytest
import yaml

from app.core.common.documents import parse_json, parse_yaml
from app.core.common.errors import InputError
from app.core.common.files import read_text

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
CHAIN = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))


def refusal(parse, text):
    with pytest.raises(InputError) as raised:
        parse(text, "file")
    assert "\n" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: [2\nc: 3", "file, line 3, column 2"),
        ("a: 1\nb: 2\na: 3", "line 3, column 1: not valid YAML: duplicate key 'a'"),
        ("a:\n\tb: 1", "not tabs"),
        ("```yaml\na: 1\n```", "code fence"),
        ("a: *b", "*b has no anchor"),
        ("a: &a [*a]", "inside its own anchor"),
        ("a: 2024-13-45", "line 1, column 4"),
        ("a: b\nc: \x07", "line 2, column 4"),
        ("a: !!python/name:len", "line 1"),
        pytest.param("[" * 100_000, "limit of 100 levels", id="deep"),
        pytest.param(CHAIN, "limit of 100 levels", id="deep through aliases"),
        pytest.param(LAUGHS, "aliases expanded", id="aliases"),
    ],
)
def test_bad_yaml_gets_one_line(text, message):
    assert message in refusal(parse_yaml, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1,\n "b": }', "file, line 2, column 7"),
        ('{"a": {"a": 1},\n "a": 2}', "line 2, column 2: not valid JSON: duplicate key 'a'"),
        ("[1,]", "trailing comma"),
        ("// rows\n[]", "comments"),
        (" ", "empty"),
        ('["\\ud83d"]', "half of a character"),
        pytest.param("[" * 101 + "]" * 101, "limit of 100 levels", id="deep"),
        pytest.param("[" * 100_000, "limit of 100 levels", id="very deep"),
        pytest.param("9" * 5000, "number is too long", id="long number"),
    ],
)
def test_bad_json_gets_one_line(text, message):
    assert message in refusal(parse_json, text)


def test_an_alias_is_the_very_object_and_a_merge_may_override():
    data = parse_yaml("a: &a {x: 1}\nb: *a\nc: {<<: *a, x: 2}\nd: =", "file")
    assert data["a"] is data["b"]
    assert (data["c"], data["d"]) == ({"x": 2}, "=")


def test_real_files_load_unchanged(shared_data):
    paths = [*shared_data.glob("chat2graph/*.yml"), *shared_data.glob("dify/*/*.y*ml")]
    assert len(paths) > 30
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    for path in paths:
        assert parse_yaml(read_text(path), path.name) == yaml.load(path.read_bytes(), loader)
