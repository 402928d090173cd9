"""A whole winner, with its techniques and its guard, as a tool of a LangChain agent.

pip install langchain langchain-openai
export OPENAI_MODEL=... OPENAI_API_KEY=...  # For both the agent and the winner.
python examples/langchain_tool.py RUN GRAPH "your question"
"""

import os
import sys

from langchain.agents import create_agent
from langchain_core.tools import BaseTool, ToolException, tool
from langchain_openai import ChatOpenAI

from trellisflow import Workflow, load_workflow


def as_tool(workflow: Workflow) -> BaseTool:
    """The agent reads the answer and its notes. The rows and queries are the message's artifact."""
    description = f"Ask the graph database one whole question, in words. {workflow.system.task}"

    @tool(description=description, response_format="content_and_artifact")
    def ask_graph(question: str) -> tuple[str, dict]:
        if not question.strip():
            raise ToolException("The question is empty.")
        answer = workflow.ask(question)
        if answer.failure:
            raise ToolException(f"No answer: {answer.failure}")
        return "\n".join([answer.text, *answer.notes]), answer.summary()

    ask_graph.handle_tool_error = True
    return ask_graph


def main(run: str, graph: str, question: str) -> None:
    with load_workflow(run, graph) as workflow:
        agent = create_agent(ChatOpenAI(model=os.environ["OPENAI_MODEL"]), [as_tool(workflow)])
        print(agent.invoke({"messages": [("user", question)]})["messages"][-1].text)


if __name__ == "__main__":
    if len(sys.argv) != 4 or "OPENAI_MODEL" not in os.environ:
        sys.exit(__doc__)
    main(*sys.argv[1:])
