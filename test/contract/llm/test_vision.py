"""The local vision model, downloaded on first use."""

import io
import json
import os

import pytest

from app.core.llm.model import Message, NoVision, Picture, Request
from app.core.llm.roles import LOCAL_VISION_MODEL, open_vision

pytestmark = pytest.mark.torch


@pytest.fixture(autouse=True)
def _extra():
    if not os.environ.get("CI"):
        pytest.importorskip("transformers", reason="needs the vision extra")


async def test_it_reads_a_word_in_a_picture(monkeypatch):
    from PIL import Image, ImageDraw

    monkeypatch.setattr("app.core.llm.local.vision._TILES_A_SIDE", 1)
    image = Image.new("RGB", (400, 200), "white")
    ImageDraw.Draw(image).text((60, 60), "Harbour", "black", font_size=64)
    image.save(content := io.BytesIO(), "PNG")
    picture = Picture("image/png", content.getvalue())
    asked = Message("user", "What word does this <image> show?", (picture,))
    model = open_vision(LOCAL_VISION_MODEL)
    reply = await model.complete(Request((asked,), max_tokens=16))
    assert "harbour" in reply.text.lower() and not reply.truncated and reply.usage.prompt > 64
    cut = await model.complete(Request((Message("user", "Tell a long story."),), max_tokens=2))
    assert cut.truncated and cut.usage.completion == 2
    await model.aclose()


async def test_a_text_model_is_refused_before_its_weights_are_read(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "llama"}))
    with pytest.raises(NoVision, match="reads only text"):
        await open_vision(str(tmp_path)).check()
