"""Reads the arrows that go back: which they are, who decides to take them, and how many times."""

import re
from dataclasses import replace

import networkx as nx

from .branches import failures, forks, is_question
from .chart import Arrow, Box, Flowchart
from .kinds import named

_TRIES = r"(?:attempts?|retries|retry|tries|iterations?|rounds?|turns|loops?|times|steps)\b"
_BOUND = re.compile(
    rf"(?i)\b(max\w*|too many|out of|no more|after \d+)[ _](\w+ )?{_TRIES}|\bg[ia]ve up"
    rf"|\b({_TRIES}|limit)[ _](count ?)?(limit|left|remain|exhausted|exceeded|reached)"
    rf"|\b{_TRIES}([ _]count)? ?(<|>|≤|≥|==?)|(次数|重试).*(上限|用尽|超|[<>≤≥])|最大.*次"
)
_NUMBER = re.compile(
    rf"(?i)(?<![\d.])(\d{{1,2}}) ?(?:{_TRIES}|x\b|×|次|轮)"
    rf"|(?:\bmax\w*|\bup to|\bat most|\b{_TRIES}(?:[ _]count)?|\bx|×|最多|次数)"
    r"\W{0,4}(\d{1,2})(?!\d)"
)
_FIXED = re.compile(r"(?i)(repeat|loop|重复|循环)?\W*(\d+ ?(times|rounds|x|×|次|轮)|[x×] ?\d+)\W*")


def components(chart: Flowchart) -> list[list[str]]:
    """The groups of boxes that lead back to one another, each in the order of the drawing."""
    graph = nx.DiGraph([(arrow.source, arrow.target) for arrow in chart.arrows])
    groups = [
        [name for name in chart.boxes if name in group]
        for group in nx.strongly_connected_components(graph)
        if graph.subgraph(group).number_of_edges()
    ]
    return sorted(groups, key=lambda group: list(chart.boxes).index(group[0]))


def mark_cycles(chart: Flowchart) -> dict[str, int]:
    """Give the arrows of each cycle their roles, and add the decisions that were left unsaid.
    Returns the bounds that the drawing states, each under one box of its cycle."""
    for members in components(chart):
        _keep_start_outside(chart, members)
    bounds = {}
    for members in components(chart):
        said = _take_bounds(chart, members)
        _mark_back_arrows(chart, members)
        said += [a.label for a in chart.arrows if a.role == "back" and a.source in members]
        numbers = [int(n) for text in said for found in _NUMBER.findall(text) for n in found if n]
        _drop_counts(chart, members)
        if any(numbers):
            bounds[members[0]] = max(numbers)
        for name in list(members):
            members += _add_decision(chart, chart.boxes[name], members)
        if not any(map(_FIXED.fullmatch, said)):
            _add_exit(chart, members)
    return bounds


def _keep_start_outside(chart: Flowchart, members: list[str]) -> None:
    """An arrow back to the start goes to the steps after it."""
    if _entries(chart, members):
        return
    for box in (chart.boxes[name] for name in members):
        name, onward = named(box), chart.leaving(box.name)
        is_oval = box.shape == "terminal" and any(b.shape == "box" for b in chart.boxes.values())
        is_start = name.type == "start" if name else is_oval and box.name == members[0]
        if is_start and not box.frame and not forks(box, onward):
            _redirect(chart, box.name, [a.target for a in onward if a.target in members])
            return


def _entries(chart: Flowchart, members: list[str]) -> list[str]:
    return [a.target for a in chart.arrows if a.target in members and a.source not in members]


def _redirect(chart: Flowchart, old: str, targets: list[str]) -> None:
    chart.arrows = [
        replace(arrow, target=target)
        for arrow in chart.arrows
        for target in (targets if arrow.target == old else [arrow.target])
        if target != old
    ]


def _change(chart: Flowchart, changes: dict[Arrow, Arrow]) -> None:
    chart.arrows = [changes.get(arrow, arrow) for arrow in chart.arrows]


def _take_bounds(chart: Flowchart, members: list[str]) -> list[str]:
    """The loop counts its own rounds, so `Retries < 3?` and an arrow `max retries` need no
    decision: they say where to go at the bound. Returns their words."""
    said = []
    for box in [chart.boxes[name] for name in members]:
        arrows = chart.leaving(box.name)
        staying = [arrow for arrow in arrows if arrow.target in members]
        leaving = [arrow for arrow in arrows if arrow.target not in members and not arrow.role]
        targets = list(dict.fromkeys(arrow.target for arrow in staying))
        counts = is_question(box) and not named(box) and _BOUND.search(box.words)
        if counts and leaving and len(targets) == 1 and targets != [box.name]:
            chart.arrows = [arrow for arrow in chart.arrows if arrow.source != box.name]
            _redirect(chart, box.name, targets)
            chart.arrows += [
                replace(a, source=targets[0], role="bound") for a in arrows if a not in staying
            ]
            members.remove(box.name)
            said.append(chart.boxes.pop(box.name).words)
            continue
        is_fixed = all(_FIXED.fullmatch(arrow.label) for arrow in staying)
        spent = [a for a in leaving if _BOUND.search(a.label) or (is_fixed and not a.label)]
        _change(chart, {arrow: replace(arrow, role="bound") for arrow in spent})
        said += [arrow.label for arrow in spent]
    return said


def _mark_back_arrows(chart: Flowchart, members: list[str]) -> None:
    inner = [a for a in chart.arrows if a.source in members and a.target in members]
    graph = nx.DiGraph([(arrow.source, arrow.target) for arrow in inner])
    first = min(_entries(chart, members) or members, key=members.index)
    done = {name: n for n, name in enumerate(nx.dfs_postorder_nodes(graph, first))}
    _change(chart, {a: replace(a, role="back") for a in inner if done[a.target] >= done[a.source]})


def _drop_counts(chart: Flowchart, members: list[str]) -> None:
    """Of `no, at most 3 times`, only `no` is for the decision."""
    for arrow in chart.arrows:
        if arrow.role == "back" and arrow.source in members:
            parts = re.split("[,;(，；（]", arrow.label, maxsplit=1)
            if parts[1:] and parts[0].strip() and _NUMBER.search(parts[1]):
                _change(chart, {arrow: replace(arrow, label=parts[0].strip())})


def _ways(chart: Flowchart, box: Box) -> list[Arrow]:
    """The arrows by which a box is left when it has worked."""
    arrows = [arrow for arrow in chart.leaving(box.name) if arrow.role != "bound"]
    failing = failures(box, arrows)
    return [arrow for arrow in arrows if arrow not in failing]


def _add_decision(chart: Flowchart, box: Box, members: list[str]) -> list[str]:
    """A step that chooses its way does its work first, since the next round needs the result.
    Returns the box that is added to choose."""
    ways = _ways(chart, box)
    if box.shape == "diamond" and len(ways) == 1 and not box.words.endswith(("?", "？")):
        box.shape = "box"  # With one way out and no question, it decides nothing.
    sides: dict[str, list[Arrow]] = {}
    for arrow in ways:
        if arrow.target in members:
            sides.setdefault("back to" if arrow.role else "on to", []).append(arrow)
        elif not arrow.dotted and chart.boxes[arrow.target].shape != "store":
            sides.setdefault("finished, so on to", []).append(arrow)
    if len(sides) > 1 and not forks(box, ways):
        for side, arrows in sides.items():
            label = f"{side} {' and '.join(_title(chart.boxes[a.target]) for a in arrows)}"
            _change(chart, {arrow: replace(arrow, label=label) for arrow in arrows})
        ways = _ways(chart, box)
    if is_question(box) or not forks(box, ways):
        return []
    return [_insert(chart, box, ways, f"What follows {_title(box)}?")]


def _add_exit(chart: Flowchart, members: list[str]) -> None:
    """A cycle with no way out gets a question before its last arrow back."""
    for box in (chart.boxes[name] for name in members):
        ways, arrows = _ways(chart, box), chart.leaving(box.name)
        is_open = not ways or (box.shape == "diamond" and len(ways) == 1)
        can_choose = forks(box, ways) or len(ways) < len(arrows)
        if is_open or (can_choose and any(arrow.target not in members for arrow in arrows)):
            return
    back = [arrow for arrow in chart.arrows if arrow.role == "back" and arrow.source in members]
    last = min(reversed(back), key=lambda arrow: len(chart.leaving(arrow.source)))
    box, target = chart.boxes[last.source], _title(chart.boxes[last.target])
    together = [a for a in back if (a.source, a.label) == (last.source, last.label)]
    label = last.label if together == _ways(chart, box) else ""
    chooser = _insert(chart, box, together, "Another round?", label="" if label else last.label)
    label = label or f"more is needed from {target}"
    _change(chart, {arrow: replace(arrow, label=label) for arrow in chart.leaving(chooser)})
    chart.notes.append(f"no arrow leaves the cycle, so a model decides after {box} whether to stop")


def _insert(chart: Flowchart, box: Box, arrows: list[Arrow], asks: str, label: str = "") -> str:
    """Put a diamond between a box and some of its arrows."""
    name = f"{box.name} {asks}"
    chart.boxes[name] = Box(name, asks, "diamond", box.frame, box.line)
    _change(chart, {arrow: replace(arrow, source=name) for arrow in arrows})
    chart.arrows.append(Arrow(box.name, name, label, line=box.line))
    return name


def _title(box: Box) -> str:
    name = named(box)
    return name.title if name else box.words
