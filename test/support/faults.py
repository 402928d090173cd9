"""Small flows, each with one fault, by name."""

from itertools import pairwise

from app.core.flows.model.flow import Edge
from support.running import branch, code, flow_of, llm, template

INPUTS = {"q": "string", "n": "number", "doc": "file", "docs": "array[file]"}
X = {"v": "start.q"}
A, B = llm("a", "hi"), llm("b", "{{#a.text#}}")
WORDS = code("words", "return {'all': v.split()}", {"all": "array[string]"}, X)
BEGIN = {"id": "begin", "type": "iteration-start", "parent": "each"}


def line(*steps, result="start.q", edges=None):
    return flow_of(*steps, inputs=INPUTS, outputs={"r": result}, edges=edges)


def chain(*names):
    return [f"{one} -> {other}" for one, other in pairwise(names)]


def inside(node):
    return node | {"parent": "each"}


def each(*body, collect="a.text", result="each.output", more=(), edges=None):
    iteration = {"id": "each", "type": "iteration", "items": "words.all", "collect": collect}
    inner = chain("begin", *(node["id"] for node in body)) if edges is None else edges
    outer = chain("start", "words", "each", "end")
    return line(WORDS, iteration, BEGIN, *body, result=result, edges=[*outer, *inner, *more])


def fork(join, no=None, ports=("true", "false"), result="start.q"):
    edges = [f"if:{ports[0]} -> yes", f"if:{ports[1]} -> no", "start -> if"]
    edges += ["yes -> join", "no -> join", "join -> end"]
    steps = (branch("if", "start.q", "empty"), llm("yes", "hi"), no or llm("no", "hi"), join)
    return line(*steps, result=result, edges=edges)


def plus(flow, *edges):
    return flow.but(edges=(*flow.edges, *map(Edge.parse, edges)))


def without(flow, name):
    edges = tuple(edge for edge in flow.edges if name not in (edge.source, edge.target))
    return flow.but(nodes=tuple(node for node in flow.nodes if node.id != name), edges=edges)


def program(text, **rest):
    return line(code("a", "", variables=X) | {"code": text} | rest, result="a.out")


def jinja(text, variables=None):
    return line(WORDS, template("a", text, variables))


def comparison(operator, value):
    edges = ["start -> a", "a:true -> end", "a:false -> end"]
    return line(branch("a", "start.n", operator, value), edges=edges)


def cases(*words):
    test = {"variable": "start.q", "operator": "contains"}
    tests = [{"port": word, "conditions": [test | {"value": word}]} for word in words]
    edges = ["start -> a", *(f"a:{port} -> end" for port in (*words, "false"))]
    return line({"id": "a", "type": "if-else", "cases": tests}, edges=edges)


def aggregator(*variables):
    return {"id": "join", "type": "variable-aggregator", "variables": variables}


def chart(data):
    return {"id": "a", "type": "echarts", "chart": "bar", "data": data, "labels": "x"}


JOIN = llm("join", "hi")
OK = "def main(v):\n    return {'out': v}"
LISTER = {"id": "a", "type": "list-operator", "items": "start.docs"}
EXTRACTOR = {
    "id": "x",
    "type": "parameter-extractor",
    "query": "start.q",
    "parameters": {"names": "string"},
}
CLASSIFIER = {"id": "a", "type": "question-classifier", "classes": {"1": "x", "2": "y"}}
BOTH_WAYS = ["start -> a", "a:1 -> end", "a:2 -> end"]
ITEM = inside(llm("a", "{{#each.item#}}"))

FAULTS = {
    "an unknown type": ("warning unknown-type a", line({"id": "a", "type": "teleport"})),
    "no type": ("error malformed-node a", line({"id": "a", "type": ""})),
    "a null option": (
        "warning invalid-value a",
        line({"id": "a", "type": "tool", "provider": "p", "tool": "t", "options": {"o": None}}),
    ),
    "an unknown setting": ("warning unknown-setting a", line(A | {"mesages": []})),
    "an empty prompt": ("error missing-setting a", line(llm("a", " "))),
    "nothing to collect": ("error missing-setting each", each(ITEM, collect="")),
    "a type's other name": ("error invalid-value a", program(OK, outputs={"out": "str"})),
    "a copied node": ("error duplicate-id a", line(A, A, edges=chain("start", "a", "end"))),
    "two nodes, one id": (
        "error duplicate-id a",
        line(A, llm("a", "other"), edges=chain("start", "a", "end")),
    ),
    "no start": ("error no-start flow", without(line(A, result="a.text"), "start")),
    "two starts": (
        "error several-starts more",
        line(
            {"id": "more", "type": "start", "inputs": {"z": "string"}},
            result="more.z",
            edges=["start -> end", "more -> end"],
        ),
    ),
    "no end": ("error no-end flow", without(line(A), "end")),
    "an end left out": ("error no-end end", line(A, edges=["start -> a"])),
    "an edge to nothing": (
        "error dangling-edge a",
        line(A, edges=chain("start", "a", "gone", "end")),
    ),
    "a cycle": ("error cycle b", plus(line(A, B), "b -> a")),
    "an edge into the start": ("error misplaced-edge a", plus(line(A), "a -> start")),
    "ports counted from 1": ("error unknown-port if", fork(JOIN, ports=("false", "port_2"))),
    "an else port's other name": ("error unknown-port if", fork(JOIN, ports=("true", "else"))),
    "an unused branch": ("warning unused-port if", without(fork(JOIN), "no")),
    "a way round a branch": ("warning bypassed-branch if", plus(fork(JOIN), "start -> no")),
    "a node set aside": ("warning unreachable a", line(A, edges=["start -> end"])),
    "a dead end": ("warning dead-end a", line(A, edges=["start -> end", "start -> a"])),
    "an edge out of a body": ("error crosses-container a", each(ITEM, more=["a -> end"])),
    "an edge into a body": ("error crosses-container each", each(ITEM, edges=["each -> a"])),
    "a parent that is no container": ("error misplaced-node b", line(A, B | {"parent": "a"})),
    "an end in a body": (
        "error misplaced-node stop",
        each(
            ITEM,
            inside({"id": "stop", "type": "end", "outputs": {"r": "a.text"}}),
            collect="stop.r",
        ),
    ),
    "the only end in a body": (
        "error misplaced-node stop",
        without(
            each(ITEM, inside({"id": "stop", "type": "end", "outputs": {"r": "a.text"}})), "end"
        ),
    ),
    "a body written outside": ("error no-body each", each(llm("a", "{{#each.item#}}"))),
    "a body with no start": ("error no-body each", without(each(ITEM), "begin")),
    "a body not entered": ("error no-body each", each(ITEM, edges=[])),
    "a type for an id": ("error unknown-node end", line(A, result="llm.text")),
    "a missing step": ("error unknown-node end", line(A, B, result="gone.text")),
    "a result's other name": ("error unknown-variable end", line(A, result="a.output")),
    "the wrong node": ("error unknown-variable end", line(WORDS, A, result="a.all")),
    "an input that is not there": ("error unknown-variable end", line(result="start.topic")),
    "a field of text": ("error unknown-variable end", line(result="start.q.size")),
    "an item of the marker": (
        "error unknown-variable a",
        each(inside(llm("a", "{{#begin.item#}}"))),
    ),
    "a branch's entry misnamed": (
        "error unknown-node join",
        fork(aggregator("yes.text", "gone.thing")),
    ),
    "a spare entry": (
        "warning unknown-node join",
        fork(aggregator("yes.text", "no.text", "gone.thing")),
    ),
    "a later node": ("error not-upstream b", line(B, A)),
    "a missing edge": (
        "error not-upstream b",
        line(A, B, edges=chain("start", "a", "end") + chain("start", "b", "end")),
    ),
    "a body's variable outside": ("error out-of-scope end", each(ITEM, result="a.text")),
    "an item outside": ("error out-of-scope end", each(ITEM, result="each.item")),
    "the other branch": ("error other-branch no", fork(JOIN, no=llm("no", "{{#yes.text#}}"))),
    "a skipped branch": ("warning maybe-unset join", fork(llm("join", "{{#yes.text#}}"))),
    "text for a file": (
        "error type-mismatch a",
        line({"id": "a", "type": "document-extractor", "file": "start.q"}),
    ),
    "a file for text": (
        "error type-mismatch a",
        line(CLASSIFIER | {"query": "start.doc"}, edges=BOTH_WAYS),
    ),
    "one value for a list": (
        "error type-mismatch a",
        line(EXTRACTOR, LISTER | {"items": "x.names"}),
    ),
    "a model's text for a list": (
        "error type-mismatch each",
        line(
            llm("b", "hi"),
            {"id": "each", "type": "iteration", "items": "b.text", "collect": "a.text"},
            *(BEGIN, ITEM),
            edges=[*chain("start", "b", "each", "end"), "begin -> a"],
        ),
    ),
    "a placeholder with no marks": ("error bad-placeholder a", line(llm("a", "{{start.q}}"))),
    "a name too long": (
        "error unsafe-name a",
        flow_of(
            llm("a", "{{#start.%s#}}" % ("n" * 31)),
            inputs={"n" * 31: "string"},
            outputs={"r": "a.text"},
        ),
    ),
    "an operator's other name": ("error bad-condition a", comparison(">=", "1")),
    "a word for a number": ("error bad-condition a", comparison(">", "many")),
    "an attribute that files lack": (
        "error bad-condition a",
        line(LISTER | {"filters": [{"key": "colour", "operator": "is", "value": "red"}]}),
    ),
    "a file in a system prompt": (
        "warning file-as-text a",
        line(A | {"messages": [{"system": "{{#start.doc#}}"}]}),
    ),
    "an aggregator that merges": (
        "warning lost-value join",
        line(A, B, aggregator("a.text", "b.text")),
    ),
    "an aggregator that drops a step's work": (
        "error lost-value join",
        line(A, llm("b", "hi"), aggregator("a.text", "b.text"), result="join.output"),
    ),
    "a branch that always runs": (
        "error lost-value join",
        plus(fork(aggregator("yes.text", "no.text"), result="join.output"), "start -> yes"),
    ),
    "two ends, one output": (
        "error duplicate-output end",
        line(
            {"id": "stop", "type": "end", "outputs": {"r": "start.n"}},
            edges=["start -> stop", "start -> end"],
        ),
    ),
    "a case that an earlier one takes": ("error bad-condition a", cases("VALID", "INVALID")),
    "a file in a tool's text": (
        "error file-as-text a",
        line({"id": "a", "type": "tts", "text": "{{#start.doc#}}"}),
    ),
    "a file to extract from": ("error file-as-text x", line(EXTRACTOR | {"query": "start.doc"})),
    "a picture for a document": (
        "error type-mismatch b",
        line(
            {"id": "a", "type": "text2image", "prompt": "a cat"},
            {"id": "b", "type": "document-extractor", "file": "a.files"},
        ),
    ),
    "a field of text in Jinja": (
        "error template-variable a",
        jinja("{% for one in all %}{{ one.name }}{% endfor %}", {"all": "words.all"}),
    ),
    "a loop over letters": (
        "warning template-variable a",
        jinja("{% for one in v %}{{ one }}{% endfor %}", X),
    ),
    "a list for a chart": ("error bad-tool-input a", line(WORDS, chart("{{#words.all#}}"))),
    "commas for a chart": ("error bad-tool-input a", line(chart("1,2"))),
    "a placeholder in Jinja": ("error template-syntax a", jinja("Hi {{#start.q#}}")),
    "Handlebars": (
        "error template-syntax a",
        jinja("{{#each all}}{{this}}{{/each}}", {"all": "words.all"}),
    ),
    "a half-closed tag": ("error template-syntax a", jinja("[{{ v }] {{ v }}", X)),
    "an unknown filter": ("error template-syntax a", jinja("{{ v | sparkle }}", X)),
    "Python in Jinja": ("error template-variable a", jinja("{{ len(v.split()) }}", X)),
    "an unbound name": ("error template-variable a", jinja("{{ q.upper() }}")),
    "broken Python": ("error code-syntax a", program("def main(v:\n    pass")),
    "a Markdown fence": ("error code-syntax a", program(f"```python\n{OK}\n```")),
    "code escaped twice": ("error code-syntax a", program(OK.replace("\n", "\\n"))),
    "a line end in a string": ("error code-syntax a", program(OK.replace("v}", "v + '\n'}"))),
    "main's other name": ("error code-signature a", program(OK.replace("main", "run"))),
    "a parameter's other name": ("error code-signature a", program(OK.replace("v", "text"))),
    "a spare variable": ("error code-signature a", program(OK, variables=X | {"n": "start.n"})),
    "an output's other name": ("error code-return a", program(OK.replace("out", "result"))),
    "an output of another type": ("error code-return a", program(OK.replace("v}", "len(v)}"))),
    "a bare result": ("error code-return a", program("def main(v):\n    return v")),
    "a missing import": ("error code-name a", program(OK.replace("v}", "re.escape(v)}"))),
    "a package": ("warning code-import a", program(f"import numpy\n{OK}")),
    "text added to a number": ("error code-type a", program(OK.replace("v}", "v + len(v)}"))),
    "a placeholder in code": (
        "error bad-placeholder a",
        program(OK.replace("v}", "'{{#start.q#}}'}")),
    ),
    "text used as a mapping": ("error code-type a", program(OK.replace("v}", "v.get('k')}"))),
}
"""The finding that each must have, as `severity code node`, and the flow."""
