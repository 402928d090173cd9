import contextlib
import io
import json
from dataclasses import dataclass
from unittest import mock

from app.core.cli.main import main


@dataclass
class Finished:
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


def trellis(*arguments):
    """Run the command in this process. A traceback fails the test."""
    out, err, code = io.StringIO(), io.StringIO(), 0
    argv = mock.patch("sys.argv", ["trellis", *map(str, arguments)])
    with argv, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
    return Finished(code, out.getvalue(), err.getvalue())
