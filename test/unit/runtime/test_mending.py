import pytest

from app.core.runtime.tools import Toolbox

WROTE = "MATCH (a:Author)-[:WROTE]->(b:Book)"
BOOKS = "MATCH (b:Book) WHERE {} RETURN b.title"


@pytest.mark.parametrize(
    ("slip", "rows"),
    [
        (f"{WROTE} WHERE b.fee > 15 RETURN a.name, b.fee", [["Ada Reyes", 20]]),
        ("MATCH (r:Author)-[:WROTE]->(b:Book) RETURN min(r.fee)", [[5]]),
        ("MATCH (a:Author)-[w:WROTE]->(:Book) RETURN sum(a.fee)", [[35]]),
        ("MATCH (b:Book {year: 1990})<-[:WROTE]-(a:Author] RETURN a.name", [["Ada Reyes"]]),
        ("MATCH (:Author {born: 1972})-[:WROTE]->(:Book) RETURN b.year, w.fee", [[2004, 5]]),
        (BOOKS.format("b.year != 1990"), [["Low Tide"]]),
        (BOOKS.format("b.year NOT IN [1990]"), [["Low Tide"]]),
        (BOOKS.format("b.year BETWEEN 1990 AND 2003"), [["Salt Roads"]]),
        (BOOKS.format("b.title LIKE 'Low%'"), [["Low Tide"]]),
        (BOOKS.format('b.title ILIKE "%ROAD%"'), [["Salt Roads"]]),
        (BOOKS.format("b.title != 'a != (b] GROUP BY c' AND b.year < 2000"), [["Salt Roads"]]),
        (
            f"{WROTE} RETURN b.year, count(a) GROUP BY b.year ORDER BY b.year",
            [[1990, 1], [2004, 2]],
        ),
        (f"{WROTE} WITH a, count(b) AS n GROUP BY a HAVING n > 1 RETURN a.name", [["Ada Reyes"]]),
    ],
)
async def test_a_slip_with_one_reading_is_mended(library, slip, rows):
    ran, seen = await Toolbox(library).cypher(slip, None)
    assert not seen.failed
    assert seen.result.rows == rows == library.query(ran).rows


@pytest.mark.parametrize(
    "query",
    [
        f"{WROTE}<-[:WROTE]-(c:Author) RETURN b.fee",
        f"{WROTE} RETURN a.title",
        "MATCH (:Author)-[:WROTE]->(:Book)<-[:WROTE]-(:Author) RETURN a.name",
        f"{WROTE} WITH b RETURN b.fee",
        BOOKS.format("b.title LIKE 'L%e'"),
        BOOKS.format("b.title LIKE '%L_w%'"),
        "MATCH (b:Book RETURN b.title",
        "MATCH (b:Book] DELETE b",
    ],
)
async def test_a_doubtful_query_goes_back_to_the_model_as_it_was(library, query):
    ran, seen = await Toolbox(library).cypher(query, None)
    assert (ran, seen.failed) == (query, True)
