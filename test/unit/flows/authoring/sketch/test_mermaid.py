import pytest

from app.core.common.errors import InputError
from app.core.flows.authoring.sketch.chart import write_mermaid
from app.core.flows.authoring.sketch.mermaid import read_mermaid


def chart(body):
    return read_mermaid(f"flowchart TD\n{body}", "plan.mmd")


def arrows(body):
    return [f"{a.source}>{a.target} {a.label}".strip() for a in chart(body).arrows]


@pytest.mark.parametrize(
    ("written", "label", "shape"),
    [
        ("A", "A", "box"),
        ("A[Say hi]", "Say hi", "box"),
        ("A (Say hi)", "Say hi", "box"),
        ("A([Go])", "Go", "terminal"),
        ("A((Go))", "Go", "terminal"),
        ("A(((Go)))", "Go", "terminal"),
        ("A[[Run]]", "Run", "routine"),
        ("A[(Docs)]", "Docs", "store"),
        ("A{n > 5?}", "n > 5?", "diamond"),
        ("A{{Prepare}}", "Prepare", "box"),
        ("A>Flag]", "Flag", "box"),
        ("A[/In/out/]", "In/out", "data"),
        ("A[\\In\\]", "In", "data"),
        ("A[/In\\]", "In", "data"),
        ("A[/help]", "/help", "box"),
        ("A[Call f(x); take a[0]]", "Call f(x); take a[0]", "box"),
        ("A(Call f(x))", "Call f(x)", "box"),
        ('A["a --> b] %% c"]', "a --> b] %% c", "box"),
        ('A["#quot;x#quot; #35;1 #9829; &amp; &lt;b&gt;"]', '"x" #1 ♥ & <b>', "box"),
        ('A["`**Bold**\n  and my_name_x`"]', "Bold\nand my_name_x", "box"),
        ("A[<b>One</b><BR>fa:fa-user two]:::warm", "One\ntwo", "box"),
        ("A[One\n  two]", "One\ntwo", "box"),
        ("A[One\\ntwo]", "One\ntwo", "box"),
        ("A(-Go-)", "Go", "terminal"),
        ("A[总结 内容]", "总结 内容", "box"),
        ('A@{ shape: diam, label: "Big, or {small}?" }', "Big, or {small}?", "diamond"),
        ("A@{\n  shape: cyl\n  label: no\n}", "no", "store"),
        ('A@{\n  shape: cyl\n  label: "a, b"\n}', "a, b", "store"),
        ("A[Kept]\nA@{ shape: stadium }", "Kept", "terminal"),
        ("A[First]\nA{Last}\nA", "Last", "diamond"),
    ],
)
def test_a_box(written, label, shape):
    drawn = chart(f"{written} --> Z")
    assert [(b.label, b.shape) for b in drawn.boxes.values()] == [(label, shape), ("Z", "box")]
    again = next(iter(read_mermaid(write_mermaid(drawn), "again").boxes.values()))
    assert (again.label, again.shape) == (label, shape)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("A-->B-->C", ["A>B", "B>C"]),
        ("A & B --> C & D", ["A>C", "A>D", "B>C", "B>D"]),
        ("A ----> B; B ==> C;C -.-> D -..-> E", ["A>B", "B>C", "C>D", "D>E"]),
        ("A --- B --o C --x D", ["A>B", "B>C", "C>D"]),
        ("A -->|yes| B -- no way --> C", ["A>B yes", "B>C no way"]),
        ("A--yes-->B==big==>C-.maybe.->D", ["A>B yes", "B>C big", "C>D maybe"]),
        ("A -- well-known --> B -- 1.5 or -2 --> C", ["A>B well-known", "B>C 1.5 or -2"]),
        ('A -- "a --> b" --> B -->|"x | y"| C', ["A>B a --> b", "B>C x | y"]),
        ("A ~~~ B", []),
        ("A <--> B x--x C <--- D", ["A>B", "B>C", "D>C"]),
        ("Good? --> 🙂 --> tools:run:::warm", ["Good?>🙂", "🙂>tools:run"]),
        ("A\xa0-->\u3000B\nnote right of A: slow\ntitle My plan\ntitle --> A", ["A>B", "title>A"]),
        ("my-step.1 --> end", ["my-step.1>end"]),
        ("A e1@--> B\ne1@{ animate: true }", ["A>B"]),
        ("A\n  --> B\nB -->\n  C", ["A>B", "B>C"]),
        ("box --> ox\nclass --> style\nclick[Go] --> A", ["box>ox", "class>style", "click>A"]),
        ("A --> B %% C --> D\n%% E --> F", ["A>B"]),
    ],
)
def test_arrows(written, expected):
    assert arrows(written) == expected
    assert "e1" not in chart(written).boxes


def test_what_is_only_for_looks_is_passed_over():
    text = """Some words.

```python
print("graph")
```

```mermaid
---
title: "Triage: v2"
config: {theme: dark}
---
%%{init: {
  "theme": "base"}}%%
graph LR;
  accTitle: A title
  accDescr { several
    lines }
  A --> B
  classDef warm fill:#f96,stroke:#333;
  class A,B warm
  style A fill:#fff
  linkStyle 0 stroke:red
  click A "https://example.com/?a;b" "A tip"
```"""
    drawn = read_mermaid(text.replace("\n", "\r\n"), "notes.md")
    assert (drawn.title, list(drawn.boxes), drawn.arrows[0].line) == ("Triage: v2", ["A", "B"], 18)


def test_a_box_belongs_to_the_innermost_subgraph_that_mentions_it():
    drawn = chart(
        "A --> B\nsubgraph outer [All of it]\n direction LR\n B --> C\n"
        ' subgraph "For each x"\n C\n end\nend\nsubgraph Plain words\nD\nend'
    )
    frames = {b.label: b.frame and drawn.boxes[b.frame].label for b in drawn.boxes.values()}
    assert frames == {
        **{"A": "", "B": "All of it", "C": "For each x", "D": "Plain words"},
        **{"All of it": "", "For each x": "All of it", "Plain words": ""},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "plan.mmd: this is empty"),
        ("flowchart TD\n%% nothing", "plan.mmd: the flowchart has no boxes"),
        ("```mermaid\nsequenceDiagram\n```", "line 2: expected a Mermaid flow.*sequenceDiagram"),
        ("flowchart TD\nA --> B\nB -> C", "line 3: expected an arrow .* found '-> C'"),
        ("flowchart TD\nA[Open --> B[Shut]", "line 2: expected a label between"),
        ("flowchart TD\nA[" + "f(x) " * 60, "line 2: expected a label between"),
        ("flowchart TD\nA -->\n", "line 2: expected a box"),
        ("flowchart TD\nA -->|yes B", "line 2: expected a box"),
        ("flowchart TD\nsubgraph S\nsubgraph S", "line 3: the subgraph S is inside itself"),
        ("flowchart TD\nsubgraph S\nA", "line 2: the subgraph 'S' has no `end`"),
        ("flowchart TD\nA\nend", "line 3: this `end` closes no subgraph"),
        ("flowchart TD\nA@{ shape: [ }", "line 2: `@{ }` must hold pairs"),
        ("flowchart TD\n" + "subgraph\n" * 30, "line 22: subgraphs are nested"),
        ("flowchart TD\n" + "".join(f"n{n}\n" for n in range(600)), "more than 500 boxes"),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_names_the_line(text, message):
    with pytest.raises(InputError, match=message):
        read_mermaid(text, "plan.mmd")
