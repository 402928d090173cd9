import openpyxl
import pytest

from app.core.common.errors import InputError
from app.core.flows.retrieval.knowledge import LONGEST, KnowledgeBase, paragraphs


def base(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return KnowledgeBase(folder, lambda name, content: f"extracted {content.decode()}")


def texts(found):
    return [passage.text for passage, _ in found]


def test_a_query_gets_the_passages_that_share_its_words_best_first(tmp_path):
    known = base(
        tmp_path, {"a.md": "Returns are free.\n\nFree returns of boots.\n\n保修期为两年。"}
    )
    found = known.search("return my boots", 5)
    assert texts(found) == ["Free returns of boots.", "Returns are free."]
    assert found[0][1] == 1 > found[1][1] and found[0][0].document == "a.md"
    assert texts(known.search("return my boots", 1)) == ["Free returns of boots."]
    assert texts(known.search("保修多久", 5)) == ["保修期为两年。"]
    assert known.search("zebra", 5) == []


def test_a_subfolder_serves_the_node_that_it_is_named_after(tmp_path):
    known = base(tmp_path, {"HR/a.txt": "Leave policy.", "Sales/a.txt": "Price policy."})
    assert texts(known.search("policy", 5, ["Sales", "some-id"])) == ["Price policy."]
    assert len(known.search("policy", 5, ["Other"])) == 2


def test_tables_pages_and_binary_documents_are_read_and_the_rest_is_named(tmp_path, caplog):
    files = {
        "a.csv": "item,price\ntea,3\n",
        "b.html": "<style>p {}</style><p>Tea &amp; cake</p><p>Hot</p>",
        "c.pdf": "tea",
        "d.png": "tea",
        "e.txt": " ",
        ".git/f.txt": "tea",
    }
    found = [one.text for one in base(tmp_path, files).passages]
    assert found == ["item: tea; price: 3", "Tea & cake", "Hot", "extracted tea"]
    assert "d.png is left out" in caplog.text and "e.txt is left out" in caplog.text


@pytest.mark.parametrize("text", ["word " * 900, "字" * 3000, "# A\n\n## B\n\ntext\n\n# End"])
def test_cutting_loses_nothing(text):
    pieces = list(paragraphs(text))
    assert max(map(len, pieces)) <= LONGEST
    assert "".join("".join(pieces).split()) == "".join(text.split())


def test_the_checksum_follows_the_text(tmp_path):
    assert base(tmp_path, {"a.md": "one"}).checksum != base(tmp_path, {"a.md": "two"}).checksum


def test_a_folder_with_no_text_is_refused(tmp_path):
    with pytest.raises(InputError, match="no document"):
        base(tmp_path, {})
    with pytest.raises(InputError, match="takes a folder"):
        base(tmp_path / "absent", {})


def test_cells_lines_and_blocks_of_a_page_stay_apart(tmp_path):
    page = "<table><tr><td>10</td><td>20</td></tr></table>a<br>b<p>c<b>d</b><!-- 1 > 0 -->"
    found = [one.text for one in base(tmp_path, {"a.html": page}).passages]
    assert found == ["10 | 20", "a\nb", "cd"]


def test_what_cannot_be_read_or_is_hidden_is_left_out(tmp_path, caplog):
    def extract(name, _):
        raise InputError(f"{name}: cannot be read")

    book = openpyxl.Workbook()
    for sheet, word in ((book.active, "tea"), (book.create_sheet("Old"), "gin")):
        sheet.append(["item"])
        sheet.append([word])
    book["Old"].sheet_state = "hidden"
    book.save(tmp_path / "menu.xlsx")
    for name in ("~$menu.docx", "empty.csv", "torn.pdf"):
        (tmp_path / name).touch()
    assert [one.text for one in KnowledgeBase(tmp_path, extract).passages] == ["item: tea"]
    assert all(f"{name} is left out" in caplog.text for name in ("empty.csv", "torn.pdf", "'Old'"))
    assert "~$" not in caplog.text
