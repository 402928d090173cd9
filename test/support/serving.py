"""`trellis serve` in a process of its own, with a model that parrots."""

import asyncio
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import httpx2
import openai

from app.core.agents.writer import dump_system
from support.server import Failure, Server
from support.systems import TEMPLATES, basic

BASIC = TEMPLATES / "basic_template.yml"
TOKEN = "correct-horse-battery-staple"
PATIENCE = 120


def connection(**options):
    """Plain HTTP. Loading the system's certificates for each client would take most of the time."""
    return httpx2.AsyncClient(timeout=PATIENCE, trust_env=False, verify=False, **options)


class Parrot:
    """A model whose query is the question. A question marked `held` waits to be let go."""

    def __init__(self):
        self.go = threading.Event()

    async def __call__(self, request):
        question = request.messages[1].content.partition("\n\n")[0]
        while "held" in question and not self.go.is_set():
            await asyncio.sleep(0.01)
        if question == "half a pair":
            return '{"answer": "half \\ud83d"}'
        return Failure(503) if question == "outage" else {"cypher": question}


class Served:
    def __init__(self, process, model):
        self.process, self.model, self.lines = process, model, []
        self.reader = threading.Thread(target=lambda: [*map(self.lines.append, process.stderr)])
        self.reader.start()

    @property
    def log(self):
        return "".join(self.lines)

    @property
    def url(self):
        return re.search(r"MCP at (\S+)/mcp", self.log)[1]

    def chat(self, key="unused"):
        return openai.AsyncOpenAI(
            base_url=f"{self.url}/v1", api_key=key, max_retries=0, http_client=connection()
        )

    async def post(self, route="/v1/chat/completions", **options):
        async with connection() as http:
            return await http.post(self.url + route, **options)

    def end(self):
        code = self.process.wait(PATIENCE)
        self.reader.join()
        return code


def command(graph, model, *arguments, workflow=BASIC):
    given = workflow, "--graph", graph, "--endpoint", model.url, "--model", "any", *arguments
    return [sys.executable, "-m", "trellisflow", "serve", *map(str, given)]


@contextmanager
def serving(graph, *arguments, workflow=None, **settings):
    """By default the template with `talk` off, whose replies are bare answers."""
    if workflow is None:
        workflow = graph.with_name("bare.yml")
        workflow.write_text(dump_system(basic(talk=False)))
    cache = str(graph.parent / "cache")
    env = os.environ | {"LLM_RETRIES": "0", "TRELLIS_TOKEN": "", "TRELLIS_CACHE": cache} | settings
    with Server(Parrot()) as model:
        line = command(graph, model, "--port", 0, *arguments, workflow=workflow)
        with subprocess.Popen(line, env=env, stderr=subprocess.PIPE, text=True) as process:
            served = Served(process, model)
            try:
                deadline = time.monotonic() + PATIENCE
                while "serving" not in served.log and served.reader.is_alive():
                    assert time.monotonic() < deadline
                    time.sleep(0.01)
                assert "serving" in served.log, served.log
                yield served
            finally:
                process.kill()
                served.end()
    assert "Traceback" not in served.log, served.log


async def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        await asyncio.sleep(0.01)
