"""Answer a question with LangChain: python ask.py "your question". See README.md."""

import json
import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_neo4j import GraphCypherQAChain, Neo4jGraph
from langchain_openai import ChatOpenAI
from neo4j.exceptions import DriverError, Neo4jError
from openai import OpenAIError
from read_only import ROWS, ReadOnly

NEEDED = ("NEO4J_URI", "NEO4J_USERNAME", "NEO4J_PASSWORD", "OPENAI_MODEL", "OPENAI_API_KEY")


class ReadOnlyGraph(Neo4jGraph):
    """Neo4jGraph itself commits whatever a query writes."""

    def query(self, query: str, params: Any = None, session_params: Any = None) -> list[Any]:
        records, _, _ = ReadOnly(self._driver, self._database).execute_query(query, params)
        return [record.data() for record in records]


def read(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8").strip()


def build(graph: ReadOnlyGraph, llm: Any) -> GraphCypherQAChain:
    # Message objects are not templates, so their braces stay as they are.
    messages: list[Any] = [SystemMessage(f"{read('schema.txt')}\n\n{read('prompt.txt')}")]
    for example in json.loads(read("examples.json")):
        messages += [HumanMessage(example["question"]), AIMessage(example["cypher"])]
    return GraphCypherQAChain.from_llm(
        llm,
        graph=graph,
        cypher_prompt=ChatPromptTemplate([*messages, ("human", "{question}")]),
        top_k=ROWS,
        return_intermediate_steps=True,
        allow_dangerous_requests=True,  # The chain asks for this even of a graph that only reads.
    )


def main(question: str) -> None:
    with closing(ReadOnlyGraph(refresh_schema=False)) as graph:
        chain = build(graph, ChatOpenAI(model=os.environ["OPENAI_MODEL"]))
        result = chain.invoke({"query": question})
    print("query:", result["intermediate_steps"][0]["query"], file=sys.stderr)
    print(result["result"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if missing := [name for name in NEEDED if not os.environ.get(name)]:
        sys.exit(f"error: set {', '.join(missing)}")
    try:
        main(sys.argv[1])
    except (ValueError, DriverError, Neo4jError, OpenAIError) as error:
        sys.exit(f"error: {error}")
