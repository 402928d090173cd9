"""Pictures that are read with no vision model. Most tests give the text, and test the geometry."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from app.core.flows.authoring.sketch.mermaid import read_mermaid
from app.core.flows.authoring.sketch.ocr.text import Line, label_of
from support.cli import trellis

SAMPLE = Path(__file__).parents[4] / "samples" / "sketch-v1" / "sketch-0-0001.png"


@pytest.fixture
def page():
    if not os.environ.get("CI"):
        pytest.importorskip("skimage", reason="needs the ocr extra")
    return Page()


class Page:
    def __init__(self):
        self.image, self.lines = Image.new("RGB", (640, 420), "white"), []
        self.draw = ImageDraw.Draw(self.image)

    def text(self, words, x, y):
        self.draw.text((x, y), words, "black", anchor="mm", font_size=16)
        left, _, right, _ = self.draw.textbbox((x, y), words, anchor="mm", font_size=16)
        self.lines.append(Line(words, (int(left) - 2, y - 10, int(right) + 2, y + 10)))

    def box(self, words, x, y, shape="rectangle", fill="white", outline="black"):
        if shape == "diamond":
            corners = [(x - 60, y), (x, y - 35), (x + 60, y), (x, y + 35)]
            self.draw.polygon(corners, fill, outline, 2)
        else:
            getattr(self.draw, shape)((x - 50, y - 25, x + 50, y + 25), fill, outline, 2)
        self.text(words, x, y)

    def arrow(self, *points, head="filled"):
        self.draw.line(points, "black", 2)
        tip, back = np.array(points[-1]), np.subtract(points[-2], points[-1])
        back = 13 * back / np.hypot(*back)
        side = back[::-1] * (0.45, -0.45)
        barbs = [tuple(at) for at in (tip + back + side, tip, tip + back - side)]
        if head == "open":
            self.draw.line(barbs, "black", 2)
        elif head:
            self.draw.polygon(barbs, "black" if head == "filled" else "white", "black", 2)

    def read(self):
        from app.core.flows.authoring.sketch.ocr.reader import chart_in

        self.chart = chart_in(np.asarray(self.image), self.lines)
        return arrows(self.chart)


def arrows(chart):
    words = {name: box.words for name, box in chart.boxes.items()}
    return {f"{words[a.source]}>{words[a.target]} {a.label}".strip() for a in chart.arrows}


@pytest.mark.ocr
@pytest.mark.parametrize("head", ["filled", "hollow", "open"])
def test_an_arrow_back_is_known_by_its_head_and_encloses_no_box(page, head):
    page.box("Topic", 100, 100, "ellipse")
    page.box("Write", 300, 100, fill="#dae8fc", outline=None)
    page.box("Good?", 520, 100, "diamond")
    page.arrow((150, 100), (250, 100), head=head)
    page.arrow((350, 100), (460, 100), head=head)
    page.arrow((520, 135), (520, 200), (300, 200), (300, 125), head=head)
    page.text("no", 410, 184)
    assert page.read() == {"Topic>Write", "Write>Good?", "Good?>Write no"}
    assert [box.shape for box in page.chart.boxes.values()] == ["terminal", "box", "diamond"]
    assert len(page.chart.notes) == 1


@pytest.mark.ocr
def test_lines_that_cross_go_straight_on(page):
    for words, x, y in (("A", 100, 60), ("B", 400, 60), ("C", 100, 320), ("D", 400, 320)):
        page.box(words, x, y)
    page.arrow((120, 85), (380, 295))
    page.arrow((120, 295), (380, 85))
    assert page.read() == {"A>D", "C>B"}


@pytest.mark.ocr
def test_a_line_that_forks_and_one_that_its_label_cuts(page):
    for words, x, y in (("A", 300, 50), ("B", 120, 340), ("C", 480, 340)):
        page.box(words, x, y)
    for x in (120, 480):
        page.arrow((300, 75), (300, 140), (x, 140), (x, 315))
    page.draw.rectangle((90, 208, 150, 232), "white")
    page.text("maybe", 120, 220)
    assert page.read() == {"A>B maybe", "A>C"}


@pytest.mark.ocr
def test_a_frame_holds_its_boxes_though_arrows_cut_it_in_two(page):
    page.draw.rectangle((210, 60, 430, 260), None, "black", 2)
    page.text("For each page", 320, 80)
    for words, x in (("A", 80), ("B", 320), ("C", 560)):
        page.box(words, x, 170)
    page.arrow((130, 170), (270, 170))
    page.arrow((370, 170), (510, 170))
    assert page.read() == {"A>B", "B>C"}
    framed = {
        b.words: page.chart.boxes[b.frame].words for b in page.chart.boxes.values() if b.frame
    }
    assert framed == {"B": "For each page"}


@pytest.mark.ocr
def test_a_low_box_on_a_line_is_its_label(page):
    page.box("A", 100, 100)
    page.box("B", 500, 100)
    page.arrow((150, 100), (450, 100))
    page.draw.rectangle((265, 85, 335, 115), "white", "black", 2)
    page.text("maybe", 300, 100)
    assert page.read() == {"A>B maybe"}


@pytest.mark.ocr
def test_an_editors_faint_cards_and_headless_lines_on_a_dotted_canvas(page):
    page.draw.rectangle((0, 0, 640, 420), "#f2f4f7")
    page.draw.point([(x, y) for x in range(0, 640, 18) for y in range(0, 420, 18)], "#c0c5cd")
    page.draw.line([(200, 125), (260, 130), (330, 220), (380, 225)], "#d0d5dd", 3)
    for title, field, x, y in (("START", "query", 20, 100), ("LLM", "gpt-4o", 380, 200)):
        page.draw.rounded_rectangle((x, y, x + 180, y + 100), 14, "#fcfcfd")
        page.draw.rounded_rectangle((x + 16, y + 50, x + 164, y + 84), 6, "#f2f4f7")
        page.text(title, x + 60, y + 25)
        page.text(field, x + 60, y + 67)
    page.box("Publish", 560, 40, fill="#c0d0ff", outline=None)
    assert page.read() == {"START: query>LLM: gpt-4o"} and len(page.chart.boxes) == 2


@pytest.mark.ocr
def test_what_is_in_doubt_is_told(page):
    page.box("A", 100, 100)
    page.box("B", 400, 100)
    page.arrow((350, 100), (150, 100), head="")
    page.arrow((400, 125), (400, 260))
    page.text("Draft 7", 100, 380)
    assert page.read() == {"A>B"}
    _, headless, unused, loose = page.chart.notes
    assert "could not be followed" in loose and "no clear head" in headless and "Draft 7" in unused


@pytest.mark.ocr
def test_with_no_server_the_command_reads_a_picture_by_ocr(page, tmp_path):
    done = trellis("flow", "new", "--sketch", SAMPLE, "--outline", "--out", tmp_path / "read.mmd")
    assert done.code == 0
    assert arrows(read_mermaid((tmp_path / "read.mmd").read_text(), "read")) == {
        *("Ticket>Sort it", "Sort it>Refund billing", "Sort it>Report bug"),
        *("Refund>Reply", "Report>Reply"),
    }
    page.box("Alone", 300, 200)
    page.image.save(tmp_path / "alone.png")
    refused = trellis("flow", "new", "--sketch", tmp_path / "alone.png", "--outline")
    assert refused.code == 2 and "found no two boxes" in refused.err


@pytest.mark.parametrize(
    ("rows", "label"),
    [
        (["Sum up", "（IIm)"], "Sum up\n(llm)"),
        (["Sort (question-", "classifler)"], "Sort\n(question-classifier)"),
        (["Ask", "(tooI web search)"], "Ask\n(tool web_search)"),
        (["Sum up", "(briefly)"], "Sum up (briefly)"),
        (["总结", "内容"], "总结内容"),
    ],
)
def test_a_misread_type_gets_its_spelling(rows, label):
    lines = [Line(text, (0, 20 * n, 90, 20 * n + 18)) for n, text in enumerate(rows)]
    assert label_of(lines[::-1]) == label
