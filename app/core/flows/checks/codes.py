"""Every finding's code, with its meaning. Codes are stable; messages may change."""

from ...common.findings import Finding

CODES = {
    "unreadable": "The file cannot be parsed, or is not a flow.",
    "not-a-flow": "The file is a Dify chat, completion or agent app, which has no workflow.",
    "json-syntax": "The JSON is faulty, in a way that can be read through.",
    "type-name": "A Chat2Workflow type is misspelled.",
    "parameter-shape": "A Chat2Workflow parameter has the wrong name or nesting.",
    "edge-shape": "A Chat2Workflow edge is not `[source, port, target]`, or is not needed.",
    "missing-field": "A Dify node or variable lacks a field that Dify requires.",
    "unsafe-id": "A Dify placeholder uses an id that holds a hyphen, a space or the like.",
    "coze-unconnected": "A Coze node or branch leads nowhere, which Coze refuses.",
    "malformed-node": "A node's settings cannot be read as its type describes.",
    "unknown-type": "The catalogue lacks this type, so the node is carried but not checked.",
    "unknown-setting": "The type has no such setting. It is carried, and has no effect.",
    "missing-setting": "A setting that the node needs is empty.",
    "invalid-value": "A setting, or a declared type, is not among those allowed.",
    "duplicate-id": "Two nodes have one id.",
    "no-start": "There is no start node.",
    "several-starts": "There is more than one start node.",
    "no-end": "No run reaches an end or answer node.",
    "duplicate-output": "Two ends that can run together give an output of one name.",
    "dangling-edge": "An edge names a node that does not exist.",
    "cycle": "Edges form a cycle.",
    "misplaced-edge": "An edge enters a start, or leaves an end.",
    "unknown-port": "An edge leaves by a port that its node lacks.",
    "unused-port": "A branch leads nowhere.",
    "bypassed-branch": "A branch's first step is also entered from elsewhere, so it always runs.",
    "unreachable": "No edges lead from the start to this node.",
    "dead-end": "Nothing follows this node.",
    "crosses-container": "An edge crosses the boundary of an iteration or loop.",
    "misplaced-node": "A node is inside or outside a container where it cannot be.",
    "no-body": "An iteration or loop has no start, or nothing after its start.",
    "unknown-node": "A reference names a node that does not exist.",
    "unknown-variable": "A reference names a variable or field that its node does not give.",
    "not-upstream": "A reference names a node that does not run before this one.",
    "out-of-scope": "A reference reaches into an iteration or loop, or misuses its variables.",
    "other-branch": "A reference names a node on a branch that excludes this one.",
    "maybe-unset": "A reference names a node that some runs skip.",
    "type-mismatch": "A variable's type is not one that the setting takes.",
    "bad-placeholder": "Text holds something like a placeholder that will not be filled in.",
    "unsafe-name": "A variable's name does not work in a placeholder.",
    "bad-condition": "An operator or value does not suit what it tests, or a case is never taken.",
    "file-as-text": "A file is used where only its text would do.",
    "lost-value": "An aggregator's inputs run together, and it keeps only the first.",
    "bad-tool-input": "A tool is given text that it cannot use.",
    "template-syntax": "A Jinja template does not compile.",
    "template-variable": "A template uses a variable that is not bound, or misuses one.",
    "code-syntax": "Python code does not compile.",
    "code-signature": "`main` is missing, or its parameters are not the node's variables.",
    "code-return": "What `main` returns is not the node's outputs.",
    "code-name": "Python code uses a name that is never defined.",
    "code-import": "Python code imports what Dify's sandbox does not have by default.",
    "code-type": "Python code uses a variable in a way that its type does not allow.",
}


def error(code: str, where: str, message: str, fix: str) -> Finding:
    assert code in CODES, code
    return Finding("error", code, where, message, fix)


def warning(code: str, where: str, message: str, fix: str) -> Finding:
    assert code in CODES, code
    return Finding("warning", code, where, message, fix)
