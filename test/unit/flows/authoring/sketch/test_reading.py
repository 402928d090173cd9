import io
import sys
from random import Random

import pytest
from PIL import Image, ImageDraw

from app.core.common.errors import InputError, MissingExtra
from app.core.flows.authoring.sketch import read_sketch
from app.core.flows.authoring.sketch.chart import FROM_A_PICTURE
from app.core.flows.authoring.sketch.mermaid import read_mermaid
from app.core.flows.authoring.sketch.transcript import mermaid_of
from app.core.llm.model import NoVision
from app.core.llm.roles import LOCAL_VISION_MODEL, open_models, open_vision
from support.fakes import FunctionModel, scripted, text_of

REPLY = "Start -> Summarize -> End"


def drawing(size=(200, 100), mode="RGB", paper="white", ink="black"):
    """A box in the top left corner."""
    image = Image.new(mode, size, paper)
    ImageDraw.Draw(image).rectangle((5, 5, size[0] // 4, size[1] // 4), ink)
    return image


def encoded(image, form="PNG", **options):
    image.save(content := io.BytesIO(), form, **options)
    return content.getvalue()


async def sent(path, content):
    path.write_bytes(content)
    model = scripted(REPLY)
    assert "Summarize" in await read_sketch(path, model)
    ((picture,),) = (request.images for request in model.requests)
    return Image.open(io.BytesIO(picture.data))


async def test_text_comes_as_it_is_with_no_model(tmp_path):
    (path := tmp_path / "plan.md").write_text("graph TD\n开始 --> 结束", encoding="utf-16")
    assert await read_sketch(path, scripted()) == "graph TD\n开始 --> 结束"


@pytest.mark.parametrize("form", ["PNG", "JPEG", "WEBP", "GIF", "TIFF"])
async def test_a_picture_is_known_by_its_content(tmp_path, form):
    image = await sent(tmp_path / "sketch", encoded(drawing(), form))
    assert (image.size, image.mode) == ((200, 100), "RGB")


async def test_a_phone_photo_is_turned_upright_and_loses_its_metadata(tmp_path):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "A phone"
    image = await sent(tmp_path / "a.jpg", encoded(drawing(), "JPEG", exif=exif))
    assert image.size == (100, 200) and max(image.getpixel((85, 20))) < 30
    assert not image.getexif()


@pytest.mark.parametrize(("ink", "paper"), [("black", 255), ("white", 0)])
async def test_ink_shows_on_a_transparent_ground(tmp_path, ink, paper):
    image = await sent(tmp_path / "a.png", encoded(drawing(mode="RGBA", paper=0, ink=ink)))
    assert (image.getpixel((10, 10))[0], image.getpixel((150, 80))[0]) == (255 - paper, paper)


async def test_sixteen_bits_are_scaled(tmp_path):
    image = await sent(tmp_path / "a.png", encoded(drawing(mode="I;16", paper=60000, ink=5000)))
    assert image.getpixel((10, 10))[0] < 30 and image.getpixel((150, 80))[0] > 220


async def test_a_large_picture_is_scaled_down(tmp_path):
    assert (await sent(tmp_path / "a.png", encoded(drawing((8192, 256))))).size == (2048, 64)


def grainy_wall():
    rng = Random(0)
    shades = (int(150 + x / 3 + rng.gauss(0, 4)) for _ in range(100) for x in range(200))
    return Image.frombytes("L", (200, 100), bytes(shades))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b"not a picture", "damaged, or no picture"),
        (encoded(grainy_wall())[:3000], "cut short"),
        (encoded(grainy_wall(), "JPEG")[:1000], "cut short"),
        (b"\0\0\0\x18ftypheic" + bytes(40), "HEIC picture; save it as PNG"),
        (encoded(Image.new("RGBA", (99, 99))), "blank"),
        (encoded(grainy_wall()), "blank"),
        (encoded(drawing((24, 24))), "too small"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_an_unreadable_picture_costs_no_call(tmp_path, content, message):
    (path := tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match=f"a.png: .*{message}"):
        await read_sketch(path, scripted())


async def test_too_many_pixels_and_vector_drawings_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(InputError, match="too many pixels"):
        await sent(tmp_path / "a.png", encoded(drawing()))
    with pytest.raises(InputError, match="export this drawing as PNG"):
        await sent(tmp_path / "a.svg", b"<svg></svg>")


@pytest.mark.parametrize(
    "reply",
    [
        "NONE",
        "",
        "A cat on a sofa.",
        "There is no flowchart here.\nIt shows a cat.",
        "I can't see an image.\nPlease send one.",
    ],
)
async def test_a_picture_with_no_workflow(tmp_path, reply):
    (path := tmp_path / "cat.png").write_bytes(encoded(drawing()))
    with pytest.raises(InputError, match=r"cat\.png: function found no workflow"):
        await read_sketch(path, scripted(reply))


async def test_a_model_without_vision(tmp_path):
    (path := tmp_path / "a.png").write_bytes(encoded(drawing()))
    with pytest.raises(NoVision, match=r"reads only text.*--vision-model"):
        await read_sketch(path, open_models().executor)


async def test_with_no_reader_both_ways_to_get_one_are_told(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    (path := tmp_path / "a.png").write_bytes(encoded(drawing()))
    with pytest.raises(MissingExtra, match=r"(?s)--vision-endpoint.*'ocr' extra"):
        await read_sketch(path, open_vision())


def arrows(reply, cut=False):
    chart = read_mermaid(mermaid_of(reply, cut=cut), "reply")
    pairs = [(chart.boxes[a.source].words, chart.boxes[a.target].words) for a in chart.arrows]
    chart.notes.remove(FROM_A_PICTURE)
    return pairs, chart.notes


@pytest.mark.parametrize(
    "reply",
    [
        REPLY,
        "Start is connected with Summarize which is finally connected with End.",
        "Start is connected to Summarize. End is connected with Summarize.",
        "Start → Summarize\nsummarize --> End.",
        "The boxes are:\n1. Start\n2. **Summarize**\n3. End\n4. End",
        "<think>hm</think>Here:\n```mermaid\ngraph TD\nA[Start] --> B[Summarize] --> C[End]\n```",
    ],
)
def test_a_reply_is_read_in_whichever_form_it_comes(reply):
    assert arrows(reply) == ([("Start", "Summarize"), ("Summarize", "End")], [])


@pytest.mark.parametrize(
    "reply",
    ["1. A -> 2, 3\n2. B\n3. C", "A is connected with both B and C. B is connected with C."],
)
def test_a_reply_without_mermaid_can_still_fork(reply):
    assert arrows(reply)[0] == [("A", "B"), ("A", "C"), ("B", "C")]


async def test_only_the_untuned_tiny_model_is_not_asked_for_mermaid(tmp_path):
    (path := tmp_path / "a.png").write_bytes(encoded(drawing()))
    for name, asked in ((LOCAL_VISION_MODEL, False), ("mine/SmolVLM-tuned", True)):
        await read_sketch(path, model := FunctionModel(lambda _: REPLY, name))
        assert ("Mermaid" in text_of(model.requests[0])) is asked


def test_what_is_lost_from_a_reply_is_told():
    pairs, notes = arrows("graph TD\nA --> B\nB => C\nB --> D\nD --> Sum", cut=True)
    assert pairs == [("A", "B"), ("B", "D")]
    assert "'B => C' is left out" in notes[0] and "cut short" in notes[1]
