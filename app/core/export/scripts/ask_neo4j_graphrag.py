"""Answer a question with neo4j-graphrag: python ask.py "your question". See README.md."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import neo4j
from neo4j.exceptions import DriverError, Neo4jError
from neo4j_graphrag.exceptions import Neo4jGraphRagError
from neo4j_graphrag.generation import GraphRAG
from neo4j_graphrag.llm import OpenAILLM
from neo4j_graphrag.retrievers import Text2CypherRetriever
from read_only import ReadOnly, Refused

NEEDED = ("NEO4J_URI", "NEO4J_USERNAME", "NEO4J_PASSWORD", "OPENAI_MODEL", "OPENAI_API_KEY")


def read(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8").strip()


def build(driver: neo4j.Driver, llm: Any, database: str | None = None) -> Text2CypherRetriever:
    instructions = read("prompt.txt").replace("{", "{{").replace("}", "}}")
    template = "{schema}\n\n" + instructions + "\n\n{examples}\nQuestion: {query_text}\nCypher:"
    examples = json.loads(read("examples.json"))
    retriever = Text2CypherRetriever(
        driver,
        llm,
        neo4j_schema=read("schema.txt"),
        examples=[f"Question: {x['question']}\nCypher: {x['cypher']}\n" for x in examples],
        custom_prompt=template,
        neo4j_database=database,
    )
    retriever.driver = ReadOnly(driver, database)  # type: ignore[assignment]
    return retriever


def main(question: str) -> None:
    env = os.environ
    llm = OpenAILLM(env["OPENAI_MODEL"])
    login = (env["NEO4J_USERNAME"], env["NEO4J_PASSWORD"])
    with neo4j.GraphDatabase.driver(env["NEO4J_URI"], auth=login) as driver:
        driver.verify_connectivity()
        rag = GraphRAG(build(driver, llm, env.get("NEO4J_DATABASE")), llm)
        result: Any = rag.search(question, return_context=True, response_fallback="No results.")
    print("query:", result.retriever_result.metadata["cypher"], file=sys.stderr)
    print(result.answer)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if missing := [name for name in NEEDED if not os.environ.get(name)]:
        sys.exit(f"error: set {', '.join(missing)}")
    try:
        main(sys.argv[1])
    except (Refused, DriverError, Neo4jError, Neo4jGraphRagError) as error:
        sys.exit(f"error: {error}")
