"""Print the flow reference, from the node classes and the table of finding codes.

python scripts/flow_reference.py > docs/flow-reference.md
"""

import sys

from app.core.flows.authoring.reference import form_reference
from app.core.flows.checks.codes import CODES

_INTRODUCTION = """\
# Flow reference

The node types of [the YAML form](flows.md#the-yaml-form), and the finding codes. \
`python scripts/flow_reference.py` prints this page.

A **bold** setting is required. `ref` is `node.variable`, `[x]` a list, and `{x}` a mapping from \
names. Every node has `id` and `type`, and may have `title`, `description`, `parent`, \
`retries` and `on_error` (`fail-branch` or `default-value`). With `on_error`, it also gives \
`error_message` and `error_type`."""


def page() -> str:
    codes = "\n".join(f"- `{code}`: {meaning}" for code, meaning in CODES.items())
    return "\n\n".join([_INTRODUCTION, form_reference(), "## Finding codes", codes]) + "\n"


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
