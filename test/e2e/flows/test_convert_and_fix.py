"""`trellis check`, `flow convert` and `flow fix`, as a user runs them."""

import pytest

from app.core.flows.platforms.files import SUFFIXES, read_file, render
from support.cli import trellis
from support.faults import FAULTS
from support.flows import SAMPLE, sound_flow
from support.running import llm, saved


@pytest.fixture
def folder(tmp_path):
    """Four files, in three formats: one of each outcome."""
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "a-broken.json").write_text('{"nodes_info": [{"id": "1", "ty')
    for name, flow, target in (
        ("b-hopeless.yml", FAULTS["a missing step"][1], "flow"),
        ("c 错.json", FAULTS["a result's other name"][1], "chat2workflow"),
        ("d.sound.yaml", sound_flow(1), "dify"),
    ):
        (folder / name).write_bytes(render(flow, target)[0])
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_check_goes_on_past_a_file_that_it_cannot_parse(folder):
    done = trellis("check", "--json", *sorted(folder.iterdir()))
    assert done.code == 1
    assert [(one["code"], one["where"]) for one in done.json()] == [
        ("unreadable", "file"),
        ("unknown-node", "end"),
        ("unknown-variable", "3"),
    ]
    assert trellis("check", folder / "d.sound.yaml", SAMPLE).code == 0


def test_fix_keeps_stems_and_inputs_and_goes_on_past_a_failure(folder, tmp_path):
    before, out = contents(folder), tmp_path / "new" / "out"
    done = trellis("flow", "fix", folder, "--to", "dify", "--out", out, "--json")
    statuses = [one["status"] for one in done.json()["files"]]
    assert (done.code, statuses) == (1, ["unreadable", "faulty", "repaired", "unchanged"])
    assert contents(folder) == before
    assert contents(out).keys() == {"b-hopeless.yml", "c 错.yml", "d.sound.yml"}
    assert contents(out)["d.sound.yml"] == before["d.sound.yaml"]
    assert read_file(out / "c 错.yml").findings() == []

    trellis("flow", "fix", out, "--to", "dify", "--out", tmp_path / "twice")
    assert contents(tmp_path / "twice") == contents(out)


def test_fix_lists_each_change_and_marks_guesses(folder, tmp_path):
    done = trellis("flow", "fix", folder / "c 错.json", "--to", "flow", "--out", tmp_path)
    assert done.code == 0
    assert "guess unknown-variable at 3: in outputs, replaced 2.output with 2.text" in done.out
    assert "1 of 1 file free of errors" in done.out


def test_a_folder_is_searched_to_any_depth_but_not_for_earlier_results(folder, tmp_path):
    for _ in range(2):
        done = trellis("flow", "fix", tmp_path, "--to", "flow", "--out", tmp_path / "out", "--json")
        assert len(done.json()["files"]) == 4
    (empty := tmp_path / "empty").mkdir()
    assert "no file in this folder" in trellis("check", empty).err


def test_a_finding_gives_the_title_that_an_editor_shows(tmp_path):
    file = saved(tmp_path / "a.yml", llm("17", "", title="Ask"), outputs={"r": "17.text"})
    assert "17: error: the prompt is empty (in 'Ask')" in trellis("check", file).out


def test_two_files_with_one_stem_are_both_kept(folder, tmp_path):
    other = tmp_path / "D.sound.json"
    other.write_bytes(SAMPLE.read_bytes())
    out = tmp_path / "out"
    trellis("flow", "fix", folder / "d.sound.yaml", other, "--to", "flow", "--out", out)
    assert contents(out).keys() == {"d.sound.yml", "D.sound-2.yml"}


def test_no_command_writes_over_its_input_even_through_a_link(folder, tmp_path):
    before, link = contents(folder), tmp_path / "link"
    link.symlink_to(folder)
    file = folder / "b-hopeless.yml"
    for arguments in (
        ("fix", folder, "--out", link),
        ("fix", file, "--out", file),
        ("convert", file, "--out", link / file.name),
    ):
        done = trellis("flow", *arguments, "--to", "dify")
        assert done.code != 0
        assert "input" in done.err or "names a folder" in done.err
    assert contents(folder) == before


@pytest.mark.parametrize("target", SUFFIXES)
def test_convert_writes_each_format(target, folder, tmp_path):
    out = tmp_path / "result"
    source = folder / "d.sound.yaml"
    result = trellis("flow", "convert", source, "--to", target, "--out", out, "--json").json()
    assert (result["from"], result["errors"], read_file(out).format) == ("dify", 0, target)


def test_convert_names_losses_and_errors_and_repairs_nothing(folder, tmp_path):
    out = tmp_path / "out.yml"
    done = trellis("flow", "convert", folder / "c 错.json", "--to", "dify", "--out", out)
    assert done.code == 0
    assert "not expressed: no model is named for 2" in done.err
    assert "the flow has 1 error" in done.err
    assert [one.code for one in read_file(out).findings()] == ["unknown-variable"]


def test_convert_of_a_damaged_file_writes_nothing(folder, tmp_path):
    out = tmp_path / "out.yml"
    done = trellis("flow", "convert", folder / "a-broken.json", "--to", "dify", "--out", out)
    assert done.code != 0
    assert "a-broken.json, line 1" in done.err
    assert not out.exists()


@pytest.mark.parametrize("mode", ["chat", "agent-chat", "completion"])
def test_an_app_with_no_workflow_is_called_that_and_is_no_fault(mode, tmp_path):
    (app := tmp_path / "app.yml").write_text(
        f"kind: app\napp: {{mode: {mode}}}\nmodel_config: {{}}"
    )
    checked = trellis("check", app)
    fixed = trellis("flow", "fix", app, "--to", "dify", "--out", tmp_path / "out")
    converted = trellis("flow", "convert", app, "--to", "coze", "--out", tmp_path / "a.zip")
    assert (checked.code, fixed.code, converted.code) == (0, 0, 2)
    assert all("is not a flow" in said for said in (checked.out, fixed.out, converted.err))


def test_an_older_dify_version_is_stated_on_request(folder, tmp_path):
    def convert(target, version):
        arguments = ("--to", target, "--out", tmp_path / "a.yml", "--dify-version", version)
        return trellis("flow", "convert", folder / "d.sound.yaml", *arguments)

    assert "from 0.1.5 to 0.7.0" in convert("dify", "1.9.2").err
    assert "is for Dify files" in convert("flow", "0.4.0").err
    assert not (tmp_path / "a.yml").exists()
    assert convert("dify", "0.4.0").code == 0
    assert "\nversion: 0.4.0\n" in (tmp_path / "a.yml").read_text(encoding="utf-8")
