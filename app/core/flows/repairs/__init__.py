"""Repairs that need no model. None deletes a working step or writes content."""

from collections.abc import Callable

from ..checks import check
from ..model.changes import Repair
from ..model.flow import Flow
from ..model.scope import Scope
from . import adapters, edges, programs, references, structure, templates, values
from .fixer import Fixer

# Structure comes first, since it decides which variables a reference can reach.
_REPAIRS: tuple[Callable[[Fixer], None], ...] = (
    structure.drop_copies,
    structure.merge_starts,
    structure.reparent,
    structure.gather_bodies,
    structure.mark_bodies,
    edges.drop_dangling,
    edges.lift_crossing,
    edges.drop_backward,
    edges.renumber_ports,
    edges.enter_bodies,
    values.respell_choices,
    values.respell_operators,
    programs.mend_syntax,
    templates.mend_templates,
    programs.match_signatures,
    programs.name_results,
    programs.match_returns,
    programs.import_modules,
    references.mend_placeholders,
    references.retarget,
    structure.lift_ends,
    edges.connect_sources,
    references.mend_aggregators,
    edges.close_bypasses,
    adapters.widen_parameters,
    adapters.join_chart_data,
    adapters.convert_inputs,
    structure.add_end,
)
_MAX_ROUNDS = 200


def repair(flow: Flow, *, miswritten: bool = False) -> tuple[Flow, list[Repair]]:
    """Apply repairs until none is left. A flow with no errors is returned unchanged, unless
    `miswritten` says that its file had format faults."""
    findings = check(flow)
    changes: list[Repair] = []
    if not miswritten and not any(finding.severity == "error" for finding in findings):
        return flow, changes
    for _ in range(_MAX_ROUNDS):
        fixer = Fixer(Scope(flow), findings)
        for mend in _REPAIRS:
            mend(fixer)
            if fixer.changes:
                break
        else:
            break
        flow = fixer.flow
        changes += fixer.changes
        findings = check(flow)
    return flow, changes
