from pathlib import Path

import pytest
import yaml

from app.core.flows.authoring import keywords
from app.core.flows.authoring.asking import Asker
from app.core.flows.authoring.names import spelled_out
from app.core.flows.authoring.signature import Signature
from app.core.flows.authoring.signature_change import read_change
from support.writers import variables, writer


@pytest.mark.parametrize(
    ("text", "types"),
    [
        ("Rate the wines one by one, and plot a bar chart.", ["iteration", "echarts"]),
        ("Generate a small picture of the dish.", ["text2image"]),
        ("Generate a caption for the picture. Each line must rhyme.", []),
        ("Do not search the web, and join them with a template.", ["template-transform"]),
        ("先判断用户意图，再联网搜索。", ["question-classifier", "google-search"]),
    ],
)
def test_steps_that_are_asked_for_by_name(text, types):
    assert keywords.asked_for(text) == types


@pytest.mark.parametrize(
    ("phrase", "as_input", "as_output"),
    [
        ("a scan of the ticket", "image", ""),
        ("several PDF files", "documents", "pdf"),
        ("the URL of a file", "text", ""),
        ("the HTML code", "", "text"),
        ("a photo, and a note", "", ""),
        ("the recording", "", "audio"),
    ],
)
def test_the_kind_is_read_from_the_words_just_before_a_name(phrase, as_input, as_output):
    text = f"A first sentence on images. There is {phrase} (variable x)."
    assert (keywords.input_kind(text, "x"), keywords.output_kind(text, "x")) == (
        as_input,
        as_output,
    )


NOW = Signature({"photo": "image", "tone": "text"}, {"caption": "text"})


@pytest.mark.parametrize(
    ("change", "inputs", "outputs"),
    [
        ("Be funnier.", NOW.inputs, NOW.outputs),
        ("Also output a PDF (variable card).", NOW.inputs, {"caption": "text", "card": "pdf"}),
        ("Output a PDF (variable card).", NOW.inputs, {"card": "pdf"}),
        (
            "Output the caption and a PDF (variable card).",
            NOW.inputs,
            {"caption": "text", "card": "pdf"},
        ),
        ("The user now uploads multiple photos.", {"photo": "images", "tone": "text"}, NOW.outputs),
        ("The outputs of all paths must be merged.", NOW.inputs, NOW.outputs),
        ("Return just the caption, but funnier.", NOW.inputs, NOW.outputs),
        ("Give a recording as output (variable clip).", NOW.inputs, {"clip": "audio"}),
        (
            "Make it a DOCX. Return only the file (variable 'card').",
            NOW.inputs,
            {"card": "docx"},
        ),
        ("The inputs are now two texts (variables a, b).", {"a": "text", "b": "text"}, NOW.outputs),
        ("Rename the input (variable mood).", {"photo": "image", "mood": "text"}, NOW.outputs),
        (
            "The user also gives a city (variable city).",
            {**NOW.inputs, "city": "text"},
            NOW.outputs,
        ),
    ],
)
async def test_a_change_alters_only_the_variables_that_it_speaks_of(change, inputs, outputs):
    careless = variables({**NOW.inputs, "extra": "document"}, {**NOW.outputs, "spare": "text"})
    small = writer(inputs=careless)
    small.small = True
    after = await read_change(Asker(small), NOW, change)
    assert (after.inputs, after.outputs) == (inputs, outputs)


async def test_a_name_goes_where_the_words_put_it_and_a_capable_model_is_believed():
    change = "The user also gives a city (variable city). Return a PDF (variable card)."
    model = writer(inputs=variables({"card": "text"}, {"city": "text"}))
    assert await read_change(Asker(model), NOW, change) == Signature(
        {"card": "text"}, {"city": "text"}
    )
    model.small = True
    after = await read_change(Asker(model), NOW, change)
    assert after == Signature({**NOW.inputs, "city": "text"}, {"card": "pdf"})


def test_only_a_marked_name_is_a_variable():
    text = "Take (various) notes (variables a, 'b' and c), an input called d, and 变量名为e."
    assert spelled_out(text) == ["a", "b", "c", "d", "e"]


def test_on_everyday_requests_no_step_is_forced_wrongly_and_each_needed_one_is_offered():
    requests = yaml.safe_load(Path(__file__).with_name("requests.yml").read_text(encoding="utf-8"))
    for request, labels in requests.items():
        steps = (labels or "").split()
        assert {*keywords.asked_for(request)} <= {one.lstrip("?") for one in steps}, request
        assert {one for one in steps if one[0] != "?"} <= keywords.hinted_at(request), request
        assert not any(setting != "url" for setting, _ in keywords.settings_in(request)), request


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("Warn me when the temperature drops below 0", {}),
        ("If the pressure and temperature: 0, stop", {}),
        ("End with a link to https://example.com/help", {}),
        ("Post a link to https://example.com/help", {}),
        ("Search the knowledge base and list the top 3 tips", {}),
        ("Write a guide to gpt-4o, and tell the user to retry it", {}),
        ("Set the temperature of each step to 0.2", {"temperature": "0.2"}),
        ("Post the summary to https://example.com/hook", {"url": "https://example.com/hook"}),
        ("Search the knowledge base for the top 3 passages", {"top_k": "3"}),
        ("Switch the model to gpt-4o", {"model": "gpt-4o"}),
    ],
)
def test_a_setting_is_required_only_in_words_that_have_no_other_sense(text, settings):
    assert dict(keywords.settings_in(text)) == settings
