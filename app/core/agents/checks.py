"""What can be known to be wrong with an agent system without running it."""

from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError

from ..common.errors import InputError
from ..common.findings import Finding
from .system import AgentSystem


def check_system(system: AgentSystem) -> list[Finding]:
    return [*_tools(system), *_operators(system), *_experts(system)]


def require_sound(system: AgentSystem, source: str) -> None:
    for finding in check_system(system):
        if finding.severity == "error":
            raise InputError(f"{source}: {finding.where}: {finding.message}")


def _tools(system: AgentSystem) -> Iterator[Finding]:
    for position, tool in enumerate(system.tools):
        if not tool.is_builtin:
            yield Finding(
                "warning",
                "tool-unavailable",
                f"tools[{position}]",
                f"'{tool.name}' is not a built-in tool, so operators run without it",
                f"if you trust it, pass --allow-tool {tool.name}",
            )


def _operators(system: AgentSystem) -> Iterator[Finding]:
    offered = {id for chain in system.toolkit for id in chain}
    used = {operator.id for operator in system.operators_in_use()}
    for position, operator in enumerate(system.operators):
        where = f"operators[{position}]"
        if not operator.instruction:
            message = f"'{operator.id}' has no instruction"
            yield Finding("error", "instruction-missing", where, message, "write one")
        for id in operator.actions:
            if id not in offered:
                message = f"the action '{system.action(id).name}' is not in the toolkit"
                yield Finding("error", "action-not-in-toolkit", where, message, f"add *{id} to it")
        if operator.id not in used:
            message = f"no expert uses '{operator.id}'"
            yield Finding("warning", "operator-unused", where, message, "use it or delete it")


def _experts(system: AgentSystem) -> Iterator[Finding]:
    if not system.experts:
        message = "there are no experts, so one general expert takes every task"
        yield Finding("warning", "no-experts", "experts", message)
    seen: Counter[str] = Counter()
    for position, expert in enumerate(system.experts):
        where = f"experts[{position}]"
        seen[expert.name] += 1
        if seen[expert.name] > 1:
            message = f"two experts are named '{expert.name}'"
            yield Finding("error", "expert-duplicate", where, message, "rename one")
        if not any(expert.chains):
            message = f"'{expert.name}' has no operators"
            yield Finding("error", "workflow-empty", f"{where}.workflow", message, "add a chain")
        try:
            expert.order()
        except CycleError as cycle:
            message = f"the chains form a cycle: {' -> '.join(cycle.args[1])}"
            yield Finding("error", "workflow-cycle", f"{where}.workflow", message, "cut one link")
