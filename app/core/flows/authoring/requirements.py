"""A request's requirements: listed before anything is written, and each checked on the result.

Code checks those that name a setting. A capable judge reads the flow for all of them. Either can
find a requirement unmet, and one that neither could check is reported as not verified.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import BaseModel

from ...common.errors import InputError
from ...common.prompts import prompt
from ...llm.model import BadReply, Message, Model
from ..model.flow import Flow
from ..model.nodes import CATALOGUE
from ..model.secrets import hide_secrets
from ..platforms.files import parse_flow, render
from . import keywords
from .asking import Asker, one_of
from .facts import SETTINGS, STRUCTURE, holders
from .names import sentences
from .patches import shown
from .results import Checked, Requirement

_Setting = one_of([*SETTINGS, "other"])


class _Listed(BaseModel):
    sentence: int
    says: str
    setting: _Setting  # type: ignore[valid-type]
    value: str
    where: Literal["somewhere", "everywhere", "nowhere"]


class _List(BaseModel):
    requirements: list[_Listed]


class _Verdict(BaseModel):
    number: int
    reason: str
    met: bool


class _Verdicts(BaseModel):
    verdicts: list[_Verdict]


@dataclass(frozen=True)
class Checklist:
    writer: Model
    judge: Model | None = None
    target: str = "flow"

    async def of(self, request: str) -> tuple[Requirement, ...]:
        """Every sentence gives at least one. A small writer is not asked."""
        said, listed = sentences(request), None
        if said and not self.writer.small:
            with suppress(BadReply):
                listed = await self._listed(said)
        found: list[Requirement] = []
        for number, sentence in enumerate(said, 1):
            stated = list(_stated(sentence))
            if listed is None:
                found += [Requirement(sentence), *stated]
                continue
            own = [_requirement(one) for one in listed if one.sentence == number]
            # A keyword adds no requirement here. It only has the judge read the sentence again.
            missed = {one.setting for one in stated} - {*STRUCTURE, *(o.setting for o in own)}
            found += [*own, Requirement(sentence)] if missed or not own else own
        return tuple(dict.fromkeys(replace(one, says=hide_secrets(one.says)) for one in found))

    async def _listed(self, said: Sequence[str]) -> list[_Listed]:
        def validate(reply: _List) -> None:
            for one in reply.requirements:
                if not 1 <= one.sentence <= len(said):
                    raise ValueError(f"the sentences are numbered from 1 to {len(said)}")

        system = prompt(__file__, "requirements", types=", ".join(CATALOGUE))
        messages = [Message("system", system), Message("user", numbered(said))]
        return (await Asker(self.writer).ask(_List, messages, validate)).requirements

    def by_code(self, requirements: Sequence[Requirement], flow: Flow) -> tuple[Checked, ...]:
        """A setting must be in the flow, and still be in the file that the user will get."""
        written = flow
        with suppress(InputError):
            written = parse_flow(render(flow, self.target)[0], self.target).flow
        checked = []
        for one in requirements:
            result = _by_code(one, flow)
            is_lost = one.setting not in STRUCTURE and _by_code(one, written).holds == "no"
            if result.holds == "yes" and is_lost:
                result = Checked(one, "no", f"the {self.target} file lacks it", is_mendable=False)
            checked.append(result)
        return tuple(checked)

    async def judged(
        self, checked: Sequence[Checked], request: str, flow: Flow, original: Flow | None
    ) -> tuple[Checked, ...]:
        """With the judge's verdict on each requirement that code did not find unmet."""
        asked = [one for one in checked if one.holds != "no"]
        if self.judge is None or self.judge.small or not asked:
            return tuple(checked)
        parts = [
            f"The request:\n{hide_secrets(request)}",
            f"The workflow before the change:\n{shown(original)}" if original else "",
            f"The workflow now:\n{shown(flow)}",
            f"The requirements:\n{numbered([one.requirement.says for one in asked])}",
        ]
        messages = [
            Message("system", prompt(__file__, "verdicts")),
            Message("user", "\n\n".join(filter(None, parts))),
        ]
        try:
            reply = await Asker(self.judge).ask(_Verdicts, messages)
        except BadReply:
            return tuple(checked)
        verdicts = {asked[v.number - 1]: v for v in reply.verdicts if 1 <= v.number <= len(asked)}
        return tuple(_with_verdict(one, verdicts.get(one)) for one in checked)


def numbered(lines: Sequence[str]) -> str:
    return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))


def _requirement(one: _Listed) -> Requirement:
    is_unknown = one.setting == "step" and one.value not in CATALOGUE
    setting = "other" if is_unknown else one.setting
    return Requirement(" ".join(one.says.split()), setting, one.value, one.where)


def _stated(sentence: str) -> Iterator[Requirement]:
    """What keywords find in a sentence."""
    named = ((role, name) for name, role in keywords.role_of(sentence).items())
    # Unless a sentence says how to choose, any step of the group will do.
    loose = {} if keywords.BY_MEANING.search(sentence) else {"question-classifier": "branch"}
    steps = (("step", loose.get(kind, kind)) for kind in keywords.asked_for(sentence))
    for setting, value in (*named, *steps, *keywords.settings_in(sentence)):
        yield Requirement(f"{setting} {value}".strip(), setting, value)


def _by_code(requirement: Requirement, flow: Flow) -> Checked:
    if requirement.setting not in SETTINGS:
        return Checked(requirement, "not verified")
    having, lacking = holders(requirement, flow)
    what = hide_secrets(f"{requirement.setting} {requirement.value}".strip())
    if requirement.where == "nowhere":
        detail = f"{what} is still at {', '.join(having)}" if having else ""
        return Checked(requirement, "no" if having else "yes", detail)
    if not having:
        return Checked(requirement, "no", f"no step has {what}")
    if lacking and requirement.where == "everywhere":
        return Checked(requirement, "no", f"{what} is missing at {', '.join(lacking)}")
    return Checked(requirement, "yes", f"at {', '.join(having)}")


def _with_verdict(checked: Checked, verdict: _Verdict | None) -> Checked:
    if verdict is None or (verdict.met and checked.holds == "yes"):
        return checked
    reason = hide_secrets(" ".join(verdict.reason.split()))
    return Checked(checked.requirement, "yes" if verdict.met else "no", f"the judge: {reason}")
