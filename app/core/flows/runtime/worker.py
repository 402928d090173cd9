"""Renders templates or runs JavaScript, one JSON line in and one out. sandbox.py runs it.

Jinja's sandbox guards attributes but neither time nor memory, hence a process that can be killed.
QuickJS, as it is embedded here, has no files, network or modules.
"""

import contextlib
import json
import sys
from typing import Any, NoReturn

from jinja2.exceptions import SecurityError
from jinja2.sandbox import SandboxedEnvironment

_CHARACTERS = 400_000  # Dify's limit on a template's output.
_CONSOLE = "var console = new Proxy({}, {get: () => () => {}})"


class _Environment(SandboxedEnvironment):
    def unsafe_undefined(self, obj: Any, attribute: str) -> NoReturn:
        raise SecurityError(f"the sandbox does not allow the attribute {attribute!r}")


def _limit(kind: str, amount: int) -> None:
    with contextlib.suppress(ImportError, ValueError, OSError):  # Not every system has these.
        import resource

        which = getattr(resource, kind)
        resource.setrlimit(which, (amount, resource.getrlimit(which)[1]))


def _render(template: str, variables: dict[str, Any]) -> str:
    text = _Environment().from_string(template).render(variables)
    if len(text) > _CHARACTERS:
        raise OverflowError(f"the text is longer than {_CHARACTERS:,} characters")
    return text


def _call_main(code: str, inputs: dict[str, Any]) -> str:
    import quickjs

    context = quickjs.Context()
    context.set("_inputs", json.dumps(inputs))
    context.eval(_CONSOLE)
    return context.eval(f"{code}\n;JSON.stringify(main(JSON.parse(_inputs)))") or "null"


def _serve(memory: int, seconds: int) -> None:
    from time import process_time

    _limit("RLIMIT_AS", memory)
    _limit("RLIMIT_CORE", 0)
    print(flush=True)
    for line in sys.stdin:
        # The parent's timer comes first. This ends a worker whose parent was killed.
        _limit("RLIMIT_CPU", int(process_time()) + seconds + 2)
        try:
            language, source, variables = json.loads(line)
            reply = {"text": (_render if language == "jinja" else _call_main)(source, variables)}
        except MemoryError:
            reply = {"error": "it passed the memory limit"}
        except Exception as error:  # noqa: BLE001  A template can raise anything that Python can.
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))
