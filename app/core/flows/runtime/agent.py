"""An agent node as a loop over tools. Dify's own strategies are plugins, which run only there."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...common.prompts import prompt
from ...llm.model import Message, Reply, Request
from ...llm.structured import extract_json, visible
from ..model.nodes import Agent, Node
from .fixtures import service_of

_DONE = "none"
_ROUNDS, _MOST_ROUNDS = 5, 30
_MAX_TOKENS = 1024
_LONGEST_RESULT = 8000
_TYPES = {"number": "number", "boolean": "boolean", "array": "array", "object": "object"}


@dataclass(frozen=True)
class AgentTool:
    name: str
    service: str
    """What its calls are recorded under."""
    description: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """The JSON schema of each argument that the model chooses."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The arguments that the flow's author has fixed."""


def uses_tools(node: Node) -> bool:
    """Whether it is an agent with the settings that function calling and ReAct share."""
    names = {*node.arguments, *node.variables} if isinstance(node, Agent) else set()
    return "query" in names and bool(names & {"instruction", "tools"})


def takes_mcp_tools(arguments: Mapping[str, Any]) -> bool:
    """Whether its strategy connects to MCP servers. Ours are those that the user gave."""
    return any("mcp" in name.lower() and value for name, value in arguments.items())


def listed_tools(arguments: Mapping[str, Any]) -> list[AgentTool]:
    listed = _records(arguments.get("tools"))
    return [_tool(one) for one in listed if one.get("tool_name") and one.get("enabled", True)]


def run_agent(
    arguments: Mapping[str, Any],
    tools: Sequence[AgentTool],
    history: Callable[[int | None], Sequence[Message]],
    ask: Callable[[Request], Reply],
    call: Callable[[AgentTool, dict[str, Any]], str],
) -> tuple[str, list[Message]]:
    """The answer, and the conversation that led to it."""
    model = _mapping(arguments.get("model"))
    settings = _mapping(model.get("completion_params"))
    limit = int(_number(settings.get("max_tokens")) or _MAX_TOKENS)
    heat = _number(settings.get("temperature"))
    by_name = {tool.name: tool for tool in tools}
    instruction = str(arguments.get("instruction") or "")
    if passages := [str(one.get("content", "")) for one in _records(arguments.get("context"))]:
        instruction = "\n\n".join([instruction, *passages])
    window = _mapping(_mapping(arguments.get("memory")).get("window"))
    earlier = history(window.get("size") if window.get("enabled") else None) if window else ()
    messages = [*earlier, Message("user", str(arguments.get("query") or ""))]

    def asked(system: str, schema: dict[str, Any] | None = None) -> str:
        head = [Message("system", system.strip())] if system.strip() else []
        return visible(ask(Request((*head, *messages), schema, limit, heat)).text)

    offer = prompt(__file__, "tools", tools="\n".join(map(_described, tools)), done=_DONE)
    rounds = int(_number(arguments.get("maximum_iterations")) or _ROUNDS)
    made: list[tuple[str, Any]] = []
    while tools and len(made) < min(rounds, _MOST_ROUNDS):
        name, given = choice = _choice(asked(f"{instruction}\n\n{offer}", _schema(by_name)))
        if name not in by_name or choice in made:  # The same call would bring nothing new.
            break
        made.append(choice)
        result = call(by_name[name], {**given, **by_name[name].settings})[:_LONGEST_RESULT]
        step = json.dumps({"tool": name, "arguments": given}, ensure_ascii=False)
        messages += [
            Message("assistant", step),
            Message("user", prompt(__file__, "result", tool=name, result=result)),
        ]
    system = f"{instruction}\n\n{prompt(__file__, 'answer')}" if made else instruction
    return asked(system), [Message("system", system), *messages]


def _tool(listed: Mapping[str, Any]) -> AgentTool:
    parameters, settings = {}, {}
    for name, one in (
        _mapping(listed.get("settings")) | _mapping(listed.get("parameters"))
    ).items():
        if not _mapping(one).get("auto") and (value := _constant(one)) is not None:
            settings[name] = value
    for one in _records(listed.get("schemas")):
        if one.get("form") == "llm" and one.get("name") not in settings:
            schema = {"type": _TYPES.get(str(one.get("type")), "string")}
            options = [option.get("value") for option in _records(one.get("options"))]
            extras = {"description": one.get("llm_description"), "enum": options}
            parameters[str(one.get("name"))] = schema | {k: v for k, v in extras.items() if v}
    about = _mapping(listed.get("extra")).get("description") or listed.get("tool_description")
    return AgentTool(
        str(listed["tool_name"]), service_of("", listed), str(about or ""), parameters, settings
    )


def _constant(setting: Any) -> Any:
    """Exports wrap a value once or twice."""
    while isinstance(setting, dict) and "value" in setting:
        if setting.get("type") == "variable":
            return ".".join(map(str, setting["value"] or ())).join(("{{#", "#}}"))
        setting = setting["value"]
    return setting


def _described(tool: AgentTool) -> str:
    arguments = json.dumps(tool.parameters, ensure_ascii=False)
    return f"- {tool.name}: {' '.join(tool.description.split())} Arguments: {arguments}"


def _schema(names: Iterable[str]) -> dict[str, Any]:
    fields = {"tool": {"type": "string", "enum": [*names, _DONE]}, "arguments": {"type": "object"}}
    return {"type": "object", "properties": fields, "required": list(fields)}


def _choice(reply: str) -> tuple[str, dict[str, Any]]:
    try:
        step = _mapping(extract_json(reply))
    except ValueError:
        step = {}
    return str(step.get("tool")), _mapping(step.get("arguments"))


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _records(value: Any) -> list[dict[str, Any]]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return 0
