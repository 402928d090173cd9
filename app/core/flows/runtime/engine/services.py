"""The host's services, in the shapes that graphon's nodes call. Each serves one node."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partialmethod
from typing import Any

from graphon.http.response import HttpResponse
from graphon.model_runtime.entities.llm_entities import LLMResultWithStructuredOutput, LLMUsage
from graphon.model_runtime.entities.message_entities import AssistantPromptMessage, PromptMessage
from graphon.model_runtime.entities.model_entities import AIModelEntity
from graphon.template_rendering import Jinja2TemplateRenderer, TemplateRenderError

from ....llm.model import Message, Picture, Request
from ....llm.structured import extract_json
from ....llm.tokens import estimate
from ..host import Host
from ..placeholders import TEXT
from ..sandbox import UnexpectedInput
from ..stand_ins import NO_FILES, NOT_SENT, OTHERWISE
from ..trace import CannotRun, NodeFailed
from .files import plain

_MAX_TOKENS = 1024
_ROLES: dict[str, Any] = {"system": "system", "assistant": "assistant"}
# With these undeclared, graphon would silently leave a prompt's files out.
_FEATURES = ["structured-output", "vision", "document", "audio", "video"]


@dataclass
class LlmService:
    host: Host
    node: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    schema: dict[str, Any] | None = None
    """The JSON that the node's own prompt asks for, so that a small model is held to it."""
    provider = "trellis"

    @property
    def model_name(self) -> str:
        return self.host.model.name if self.host.model else ""

    @property
    def stop(self) -> Sequence[str]:
        stop = self.parameters.get("stop") or []
        return [stop] if isinstance(stop, str) else stop

    def get_model_schema(self) -> AIModelEntity:
        return AIModelEntity(
            model=self.model_name,
            label={"en_US": self.model_name},
            model_type="llm",
            fetch_from="customizable-model",
            features=_FEATURES,
            model_properties={},
        )

    def get_llm_num_tokens(self, prompt_messages: Sequence[PromptMessage]) -> int:
        return sum(estimate(message.get_text_content()) for message in prompt_messages)

    def invoke_llm(self, *, prompt_messages: Sequence[PromptMessage], **_: Any) -> Any:
        wants_json = "json" in str(self.parameters.get("response_format")).lower()
        return self._ask(
            self._messages(prompt_messages),
            self.schema or ({"type": "object"} if wants_json else None),
        )

    def invoke_llm_with_structured_output(
        self, *, prompt_messages: Sequence[PromptMessage], json_schema: Mapping[str, Any], **_: Any
    ) -> Any:
        result = self._ask(self._messages(prompt_messages), dict(json_schema))
        try:
            result.structured_output = extract_json(result.message.content)
        except ValueError as error:
            raise NodeFailed(f"the reply is not the JSON that was asked for: {error}") from error
        return result

    def is_structured_output_parse_error(self, error: Exception) -> bool:
        return False

    def serialize(self, *, prompt_messages: Sequence[PromptMessage], **_: Any) -> Any:
        return [{"role": m.role.value, "text": m.get_text_content()} for m in prompt_messages]

    def _messages(self, prompt: Sequence[PromptMessage]) -> tuple[Message, ...]:
        return tuple(
            Message(_ROLES.get(m.role, "user"), m.get_text_content(), self._pictures(m))
            for m in prompt
        )

    def _pictures(self, message: PromptMessage) -> tuple[Picture, ...]:
        parts = message.content if isinstance(message.content, list) else []
        files = [] if self.host.probing else [part for part in parts if part.type != "text"]
        if self.host.access.placeholders and any(file.type != "image" for file in files):
            self.host.stood_in(self.node, NO_FILES)
        elif other := next((file for file in files if file.type != "image"), None):
            with self.host.serving(self.node):
                raise CannotRun(
                    f"the prompt holds the file {other.filename}, and a model is sent only text "
                    "and pictures: read a document with a document-extractor first"
                )
        files = [file for file in files if file.type == "image"]
        return tuple(Picture(file.mime_type, base64.b64decode(file.base64_data)) for file in files)

    def _ask(self, messages: tuple[Message, ...], schema: dict[str, Any] | None) -> Any:
        limit = int(self.parameters.get("max_tokens") or _MAX_TOKENS)
        temperature = float(self.parameters.get("temperature") or 0)
        reply = self.host.complete(self.node, Request(messages, schema, limit, temperature))
        stops = "|".join(re.escape(stop) for stop in self.stop if stop)
        text = re.split(stops, reply.text, maxsplit=1)[0] if stops else reply.text
        usage = LLMUsage.empty_usage()
        usage.prompt_tokens, usage.completion_tokens = reply.usage.prompt, reply.usage.completion
        usage.total_tokens = reply.usage.total
        return LLMResultWithStructuredOutput(
            model=self.model_name, message=AssistantPromptMessage(content=text), usage=usage
        )


@dataclass
class CodeService:
    host: Host
    node: str

    def execute(self, *, language: str, code: str, inputs: Mapping[str, Any]) -> Mapping[str, Any]:
        with self.host.serving(self.node):
            try:
                if language == "javascript":
                    return self.host.sandbox.call_javascript(code, plain(inputs))
                return self.host.sandbox.call_main(code, plain(inputs), self._send)
            except (CannotRun, UnexpectedInput) as error:
                if self.host.probing and (inputs or isinstance(error, CannotRun)):
                    return self.host.placeholders(self.node, str(error))
                if isinstance(error, CannotRun):
                    raise CannotRun(f"{error}; {OTHERWISE}") from error
                raise

    def _send(self, *call: Any, **rest: Any) -> tuple[int, dict[str, str], bytes]:
        if self.host.probing:
            raise NotImplementedError(NOT_SENT)
        with self.host.serving(self.node):  # It halts the run even if the code catches this.
            return self.host.outside.request(self.node, *call, **rest)

    def is_execution_error(self, error: Exception) -> bool:
        return isinstance(error, NodeFailed | CannotRun)


@dataclass
class TemplateService(Jinja2TemplateRenderer):
    host: Host
    node: str

    def render_template(self, template: str, variables: Mapping[str, Any]) -> str:
        try:
            with self.host.serving(self.node):
                return self.host.sandbox.render(template, plain(variables))
        except NodeFailed as error:
            if self.host.probing and variables and isinstance(error, UnexpectedInput):
                self.host.placeholders(self.node, str(error))
                return TEXT
            raise TemplateRenderError(str(error)) from error


@dataclass
class HttpService:
    host: Host
    node: str
    secret_header: str = ""
    max_retries_exceeded_error = RecursionError  # Required of a client; ours never retries.
    request_error = NodeFailed

    def _send(
        self,
        method: str,
        url: str,
        *,
        timeout: Sequence[float] = (10, 60, 60),
        ssl_verify: bool = True,
        **given: Any,
    ) -> HttpResponse:
        names = ("data", "files", "json", "content", "headers", "params")
        body: dict[str, Any] = {name: given.get(name) for name in names}
        body |= {"timeout": timeout, "verify": ssl_verify, "secret_header": self.secret_header}
        with self.host.serving(self.node):
            status, headers, content = self.host.outside.request(self.node, method, url, **body)
        return HttpResponse(status_code=status, headers=headers, content=content)

    get = partialmethod(_send, "GET")
    head = partialmethod(_send, "HEAD")
    post = partialmethod(_send, "POST")
    put = partialmethod(_send, "PUT")
    patch = partialmethod(_send, "PATCH")
    delete = partialmethod(_send, "DELETE")
