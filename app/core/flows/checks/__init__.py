"""Static checks of a flow. Code and templates are parsed, never run."""

from dataclasses import replace

from ...common.findings import Finding
from ..model.flow import Flow
from ..model.nodes import Unknown
from ..model.scope import Scope
from .code import check_code
from .conditions import check_conditions
from .joins import check_joins
from .settings import check_settings
from .templates import check_templates
from .topology import check_topology
from .variables import check_variables


def check(flow: Flow) -> list[Finding]:
    """An error means that the flow will fail, lack or lose a value, or never take a branch."""
    scope = Scope(flow)
    findings = [*check_topology(scope), *check_joins(scope)]
    for node in scope.nodes.values():
        # A node that never runs still has to load, but it may be unfinished, and cannot fail.
        runs = node.id in scope.reachable or not scope.reachable
        for one in check_settings(node, scope):
            findings.append(one if runs or one.code != "missing-setting" else _doubt(one))
        # A type that Trellis does not know may have placeholders of its own.
        is_understood = not isinstance(node, Unknown) or node.type.startswith("coze-")
        for rule in (check_variables, check_conditions, check_templates, check_code):
            is_caught = rule is check_code and node.on_error is not None
            fails = runs and is_understood and not is_caught
            findings += (one if fails else _doubt(one) for one in rule(node, scope))
    return list(dict.fromkeys(findings))


def _doubt(finding: Finding) -> Finding:
    return replace(finding, severity="warning")
