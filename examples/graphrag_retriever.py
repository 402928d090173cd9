"""A whole winner, with its techniques and its guard, as a neo4j-graphrag retriever.

pip install neo4j-graphrag
export OPENAI_MODEL=... OPENAI_API_KEY=...  # For both GraphRAG and the winner.
python examples/graphrag_retriever.py RUN GRAPH "your question"
"""

import os
import sys

from neo4j import Record
from neo4j_graphrag.exceptions import Text2CypherRetrievalError
from neo4j_graphrag.generation import GraphRAG
from neo4j_graphrag.llm import OpenAILLM
from neo4j_graphrag.retrievers.base import Retriever
from neo4j_graphrag.types import RawSearchResult

from trellisflow import Workflow, load_workflow


class TrellisRetriever(Retriever):
    def __init__(self, workflow: Workflow) -> None:
        # The base class only sets up a driver, and the workflow has its own graph.
        self.workflow, self.driver, self.neo4j_database = workflow, None, None

    def get_search_results(self, query_text: str) -> RawSearchResult:
        """A record for each row, or one for an answer in words. Then one for each note."""
        answer = self.workflow.ask(query_text)
        if answer.failure:
            raise Text2CypherRetrievalError(answer.failure)
        if answer.rows is None:
            records = [Record({"answer": answer.text})]
        else:
            records = [Record(zip(answer.columns, row, strict=True)) for row in answer.rows]
        notes = [Record({"note": note}) for note in answer.notes]
        return RawSearchResult(records=records + notes, metadata=answer.summary())


def main(run: str, graph: str, question: str) -> None:
    with load_workflow(run, graph) as workflow:
        rag = GraphRAG(TrellisRetriever(workflow), OpenAILLM(os.environ["OPENAI_MODEL"]))
        print(rag.search(question, return_context=False, response_fallback="No results.").answer)


if __name__ == "__main__":
    if len(sys.argv) != 4 or "OPENAI_MODEL" not in os.environ:
        sys.exit(__doc__)
    main(*sys.argv[1:])
