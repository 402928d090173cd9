"""Which model plays which role, from flags first and then the environment."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit

from ..common.errors import InputError
from ..common.settings import setting
from .model import Model, Models
from .reasoning import Reasoning
from .wrappers import Gate, Limited, Retrying, Spread

LOCAL_MODEL = "ibm-granite/granite-3.3-2b-instruct"
LOCAL_VISION_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
_OPENAI = "https://api.openai.com/v1"
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
# "2b" in granite3.3:2b, "135M" in SmolLM2-135M; not "8x7B", nor the active count in "30B-A3B".
_PARAMETERS = re.compile(r"(?<![a-z0-9.])e?(\d+(?:\.\d+)?(?=b)|\d{2,3}(?=m))([bm])(?![a-z0-9])")
_SMALL_BILLIONS = 5
_YES, _NO = ("1", "true", "yes", "on"), ("0", "false", "no", "off")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class _Choice:
    """A model and the servers that have it. With no server, Trellis runs it."""

    name: str
    urls: tuple[str, ...] = ()


def open_models(
    *,
    endpoints: Sequence[str] | None = (),
    model: str | None = None,
    optimizer_model: str | None = None,
    optimizer_endpoint: str | None = None,
    judge_model: str | None = None,
    judge_endpoint: str | None = None,
    concurrency: int = 8,
    announce: Callable[[str], None] | None = None,
    reasoning_effort: str | None = None,
    small: bool | None = None,
    strong_model: str | None = None,
    strong_endpoint: str | None = None,
) -> Models:
    """The model in each role. Nothing is contacted or loaded until `check` or the first call.

    `announce` hears what a local model needs downloaded and prepared, and how that is going.
    `reasoning_effort` goes to every role. `small` says whether the executor's model needs short
    prompts and narrow choices; by default that is guessed from its name.
    """
    effort = _effort(reasoning_effort)
    small = _flag("LLM_SMALL") if small is None else small
    if concurrency < 1:
        raise InputError(f"concurrency must be at least 1, not {concurrency}")
    name, urls = _main(model, endpoints)
    executor = _choose(name, urls, "--model or LLM_NAME")
    main_keys = _keys("LLM", executor.urls) + _openai_keys()
    gate = Gate(concurrency)
    opened: dict[tuple[_Choice, tuple[str | None, ...]], Model] = {}

    def open_once(choice: _Choice, keys: list[tuple[str, str]]) -> Model:
        chosen = tuple(_key_for(url, keys) for url in choice.urls)
        if (choice, chosen) not in opened:
            said = small if choice.name == executor.name else None
            is_small = _looks_small(choice) if said is None else said
            if choice.urls:
                inner = _remote(choice, chosen, is_small, effort)
            else:
                inner = _local(choice.name, announce)
                inner.small, inner.effort = is_small, effort
            opened[choice, chosen] = Limited(Reasoning(inner), gate)
        return opened[choice, chosen]

    def role(title: str, own_name: str | None, own_endpoint: str | None) -> Model | None:
        prefix = f"LLM_{title.upper()}"
        own_name = (own_name or "").strip() or setting(f"{prefix}_NAME")
        own = _urls(own_endpoint, f"--{title}-endpoint") or _urls_in(f"{prefix}_ENDPOINT")
        if not (own_name or own):
            return None
        inherited = executor.name if executor.urls else None
        choice = _choose(own_name or inherited, own or urls, f"--{title}-model")
        return open_once(choice, _keys(prefix, choice.urls) + main_keys)

    def like_executor(title: str) -> Model:
        return open_once(executor, _keys(f"LLM_{title.upper()}", executor.urls) + main_keys)

    return Models(
        open_once(executor, main_keys),
        role("optimizer", optimizer_model, optimizer_endpoint) or like_executor("optimizer"),
        role("judge", judge_model, judge_endpoint) or like_executor("judge"),
        role("strong", strong_model, strong_endpoint),
    )


def open_vision(
    name: str | None = None,
    endpoint: str | None = None,
    *,
    model: str | None = None,
    endpoints: Sequence[str] | None = (),
    announce: Callable[[str], None] | None = None,
) -> Model:
    """The model that reads pictures. Nothing is contacted or loaded until its first call.

    What `name` and `endpoint` leave out comes from the executor's `model` and `endpoints`, if it
    is on a server. With no server at all, or with the name `ocr`, there is no model.
    """
    from .local.vision import LocalVision, NoVisionModel

    main_name, urls = _main(model, endpoints)
    executor = _choose(main_name, urls, "--model or LLM_NAME") if main_name else _Choice("", urls)
    name = (name or "").strip() or setting("LLM_VISION_NAME")
    own = _urls(endpoint, "--vision-endpoint") or _urls_in("LLM_VISION_ENDPOINT")
    if name == NoVisionModel.name or not (name or own or executor.urls):
        return NoVisionModel()
    if name or own:
        inherited = executor.name if executor.urls else None
        choice = _choose(name or inherited, own or urls, "--vision-model")
    else:
        choice = _choose(executor.name, executor.urls, "--model or LLM_NAME")
    if choice.urls:
        keys = _keys("LLM_VISION", choice.urls) + _keys("LLM", executor.urls) + _openai_keys()
        chosen = [_key_for(url, keys) for url in choice.urls]
        return Reasoning(_remote(choice, chosen, _looks_small(choice), _effort(None)))

    threads = int(_number("TRELLIS_THREADS", 0, least=0))
    vision = LocalVision(choice.name, threads=threads, announce=announce or (lambda _: None))
    vision.small = True
    return vision


def _looks_small(choice: _Choice) -> bool:
    """By the parameter count in the name. With none, a model is small if it runs here."""
    if size := _PARAMETERS.search(Path(choice.name).name.lower()):
        return size[2] == "m" or float(size[1]) < _SMALL_BILLIONS
    return not choice.urls


def _effort(given: str | None) -> str | None:
    effort = ((given or "").strip() or setting("LLM_REASONING_EFFORT") or "").lower()
    if effort and effort not in EFFORTS:
        source = "--reasoning-effort" if given else "LLM_REASONING_EFFORT"
        raise InputError(f"{source} must be one of {', '.join(EFFORTS)}")
    return effort or None


def _flag(variable: str) -> bool | None:
    value = (setting(variable) or "").lower()
    if value and value not in _YES + _NO:
        raise InputError(f"{variable} must be true or false")
    return value in _YES if value else None


def _main(model: str | None, endpoints: Sequence[str] | None) -> tuple[str | None, tuple[str, ...]]:
    given = [endpoints] if isinstance(endpoints, str) else list(endpoints or ())
    urls = _urls(" ".join(given), "--endpoint") or _urls_in(
        "LLM_ENDPOINT", "OPENAI_BASE_URL", "OPENAI_API_BASE"
    )
    return (model or "").strip() or setting("LLM_NAME", "OPENAI_MODEL"), urls


def _choose(name: str | None, urls: tuple[str, ...], flag: str) -> _Choice:
    if not name:
        if urls:
            raise InputError(f"the server at {_origin(urls[0])} needs a model's name: give {flag}")
        return _Choice(LOCAL_MODEL)
    # llama-server names its model after the file, so a server wins unless the file is here.
    if name.lower().endswith(".gguf"):
        if Path(name).expanduser().is_file():
            return _Choice(name)
        if not urls:
            raise InputError(f"{name}: there is no such model file")
    if urls or _HUB_NAME.fullmatch(name) or Path(name, "config.json").expanduser().is_file():
        return _Choice(name, urls)
    if setting("OPENAI_API_KEY"):
        return _Choice(name, (_OPENAI,))
    if azure := _urls_in("AZURE_OPENAI_ENDPOINT"):
        version = setting("OPENAI_API_VERSION")
        query = f"?api-version={quote(version)}" if version else ""
        return _Choice(name, tuple(url if "?" in url else url + query for url in azure))
    raise InputError(
        f"no server is set for the model {name!r}: give --endpoint, LLM_ENDPOINT or "
        "OPENAI_API_KEY, or name a .gguf file or a Hugging Face model (owner/name)"
    )


def _urls_in(*variables: str) -> tuple[str, ...]:
    return next((urls for name in variables if (urls := _urls(setting(name), name))), ())


def _urls(text: str | None, source: str) -> tuple[str, ...]:
    urls = tuple(dict.fromkeys((text or "").replace(",", " ").split()))
    for url in urls:
        try:
            parts = urlsplit(url)
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            sound = False
        # The value is not repeated: a key pasted into the wrong place would end up in a log.
        if not sound:
            raise InputError(f"{source} must be an address such as http://localhost:8000/v1")
        if "@" in parts.netloc:
            raise InputError(f"{source} must not hold a password: put the key in LLM_APIKEY")
    return urls


def _origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.lower()}"


def _keys(prefix: str, used: tuple[str, ...]) -> list[tuple[str, str]]:
    """A key is for the servers named beside it, or if none are, for those that its role uses."""
    variable = f"{prefix}_APIKEY"
    urls = (_urls_in(f"{prefix}_ENDPOINT") or used) if setting(variable) else ()
    return [(_origin(url), variable) for url in urls]


def _openai_keys() -> list[tuple[str, str]]:
    keys = []
    if setting("OPENAI_API_KEY"):
        urls = _urls_in("OPENAI_BASE_URL", "OPENAI_API_BASE") or (_OPENAI,)
        keys += [(_origin(url), "OPENAI_API_KEY") for url in urls]
    if setting("AZURE_OPENAI_API_KEY"):
        urls = _urls_in("AZURE_OPENAI_ENDPOINT")
        keys += [(_origin(url), "AZURE_OPENAI_API_KEY") for url in urls]
    return keys


def _key_for(url: str, keys: list[tuple[str, str]]) -> str | None:
    for origin, variable in keys:
        if origin == _origin(url) and (key := setting(variable)):
            if not (key.isascii() and key.isprintable()):
                raise InputError(f"{variable} holds a character that no key has")
            return key
    return None


def _number(variable: str, default: float, least: float) -> float:
    try:
        value = float(setting(variable) or default)
    except ValueError:
        value = math.nan
    if not least <= value < math.inf:
        raise InputError(f"{variable} must be a number, at least {least:g}")
    return value


def _remote(choice: _Choice, keys: Sequence[str | None], small: bool, effort: str | None) -> Model:
    from .endpoint import Endpoint
    from .remote import RemoteModel

    timeout = _number("LLM_TIMEOUT", 300, least=0.01)
    models = [
        RemoteModel(choice.name, Endpoint(url, key, timeout))
        for url, key in zip(choice.urls, keys, strict=True)
    ]
    for model in models:
        model.small, model.effort = small, effort
    retries = int(_number("LLM_RETRIES", 5, least=0))
    return Retrying(Spread(models) if len(models) > 1 else models[0], retries)


def _local(name: str, announce: Callable[[str], None] | None) -> Model:
    from .local.model import LocalModel

    return LocalModel(
        name,
        threads=int(_number("TRELLIS_THREADS", 0, least=0)),
        context=int(_number("TRELLIS_CONTEXT", 16384, least=512)),
        announce=announce or (lambda _: None),
    )
