"""One real run on a small graph, of which each test gets a copy."""

import shutil
from dataclasses import replace

import pytest

import trellisflow
from app.core.agents.reader import read_system
from app.core.agents.settings import Settings
from app.core.agents.writer import dump_system
from app.core.search.history import read_run
from support.graphs import CLINIC
from support.server import Server


class Run:
    def __init__(self, folder, graph):
        self.folder, self.graph, self.history = folder, graph, read_run(folder)

    @property
    def system(self):
        return read_system(self.folder)

    def change(self, **fields):
        (self.folder / "workflow.yml").write_text(dump_system(replace(self.system, **fields)))

    def change_operator(self, settings=(), **fields):
        operator = self.system.operators[0]
        settings = Settings(**operator.settings.model_dump() | dict(settings))
        self.change(operators=(replace(operator, settings=settings, **fields),))


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    (folder / "clinic.cypher").write_text(CLINIC, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch, Server(lambda _: {"cypher": "RETURN 1"}) as server:
        patch.setenv("TRELLIS_CACHE", str(folder / "cache"))
        patch.setattr("app.core.grounding.synonyms.is_available", lambda: False)
        patch.setenv("LLM_ENDPOINT", server.url)
        given = {"size": 12, "levels": "L1,L2", "rounds": 1, "models": "any"}
        trellisflow.optimize(
            folder / "clinic.cypher", "Ask about pets", out=folder / "run", **given
        )
    return folder


@pytest.fixture
def run(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Run(shutil.copytree(finished / "run", tmp_path / "run"), finished / "clinic.cypher")
