"""A conversation as tokens, through the model's own chat template."""

import re
from collections.abc import Sequence
from typing import NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ...common.errors import InputError
from ..dialect import without_system
from ..model import Message
from .llama import Llama

_CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "<|im_start|>assistant\n{{ '' }}"
)
# A Unicode noncharacter. The prompt is tokenized in pieces, cut wherever this stands.
_SEAM = "\ufdd0"


class ChatFormat:
    def __init__(self, llama: Llama) -> None:
        self._llama = llama
        controls = "|".join(map(re.escape, llama.control_texts())) or _SEAM
        self._control_start = re.compile(f"(?={controls}).", re.DOTALL)
        # The template comes with the model's file, so it is a stranger's code.
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        settings = {
            "bos_token": llama.piece(llama.start, special=True).decode(),
            "eos_token": llama.piece(llama.end, special=True).decode(),
            "add_generation_prompt": True,
            "enable_thinking": False,
            "raise_exception": _refuse,
            "strftime_now": lambda _: "",  # A date would make yesterday's run unrepeatable.
        }
        source = re.sub(r"{%-?\s*(end)?generation\s*-?%}", "", llama.template or _CHATML)
        try:
            self._template = sandbox.from_string(source, settings)
        except TemplateError as error:
            raise InputError(f"the model's chat template is broken: {error}") from error

    def encode(self, messages: Sequence[Message]) -> list[int]:
        # A seam inside text that spells a control token keeps that text from becoming one.
        turns = [
            Message(m.role, self._control_start.sub(rf"\g<0>{_SEAM}", m.content)) for m in messages
        ]
        if not turns or turns[0].role != "system":
            # Left without one, templates write a long system message of their own.
            turns.insert(0, Message("system", "You are a helpful assistant."))
        pieces = self._render(turns).split(_SEAM)
        tokens = [token for piece in pieces for token in self._llama.tokenize(piece)]
        if self._llama.adds_start and tokens[:1] != [self._llama.start]:
            tokens.insert(0, self._llama.start)
        return tokens

    def _render(self, turns: list[Message]) -> str:
        for messages in (turns, without_system(turns)):
            spelled = [{"role": m.role, "content": m.content} for m in messages]
            try:
                return self._template.render(messages=spelled)
            except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
                problem = error
        raise InputError(f"the model's chat template fails: {problem}")


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)
