"""A small vision model in this process, through transformers. Needs the `vision` extra."""

import asyncio
import io
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...common.errors import InfrastructureError, InputError, require
from ..dialect import conversation
from ..model import Message, Model, NoVision, PromptTooLong, Reply, Request, Usage
from .model import default_threads

# SmolVLM would enlarge every picture to 17 tiles, and each takes a CPU seconds.
_TILES_A_SIDE = 2
_STUCK_TOKENS = 48


class NoVisionModel(Model):
    """The vision role when no model fills it. A sketch is then read by OCR and geometry."""

    name = "ocr"
    local = True

    async def complete(self, request: Request) -> Reply:
        raise NoVision("OCR reads only flowcharts: name a vision model with --vision-model")


class LocalVision(Model):
    """One call at a time. A schema is put in the prompt, and is not enforced."""

    local = True
    slots = 1

    def __init__(self, name: str, *, threads: int, announce: Callable[[str], None]) -> None:
        self.name = name
        self._threads, self._announce = threads or default_threads(), announce
        self._loaded: tuple[Any, Any] | None = None
        self._alone = threading.RLock()

    async def check(self) -> None:
        await asyncio.to_thread(self._load)

    async def complete(self, request: Request) -> Reply:
        abandoned = threading.Event()
        try:
            return await asyncio.to_thread(self._generate, request, abandoned)
        finally:
            abandoned.set()

    async def aclose(self) -> None:
        self._loaded = None

    def _load(self) -> tuple[Any, Any]:
        with self._alone:
            self._loaded = self._loaded or load_vision(self.name, self._announce)
            return self._loaded

    def _generate(self, request: Request, abandoned: threading.Event) -> Reply:
        with self._alone:
            processor, network = self._load()
            import torch

            torch.set_num_threads(self._threads)
            torch.manual_seed(request.sample)
            inputs = encode(processor, conversation(request, frozenset({"json_schema", "system"})))
            inputs = inputs.to(network.device, network.dtype)
            prompt = inputs["input_ids"].shape[1]
            room = getattr(network.config.get_text_config(), "max_position_embeddings", 1 << 20)
            if prompt >= room:
                raise PromptTooLong(f"the prompt has {prompt} tokens, and {self.name} takes {room}")

            def should_stop(tokens: Any, *_: Any, **__: Any) -> Any:
                return torch.tensor([abandoned.is_set() or is_stuck(tokens[0, prompt:].tolist())])

            sampling = {"temperature": request.temperature} if request.temperature else {}
            written = network.generate(
                **inputs,
                **sampling,
                do_sample=bool(sampling),
                max_new_tokens=min(request.max_tokens, room - prompt),
                stopping_criteria=[should_stop],
            )[0, prompt:].tolist()
        ends = network.generation_config.eos_token_id
        finished = written[-1] in (ends if isinstance(ends, list) else [ends])
        text = processor.decode(written, skip_special_tokens=True).strip()
        return Reply(text, Usage(prompt, len(written)), truncated=not finished)


def is_stuck(tokens: list[int]) -> bool:
    """Whether a reply has begun to go round in a circle, which a tiny model never leaves."""
    for period in range(1, len(tokens) // 3 + 1):
        tail = tokens[-max(3 * period, _STUCK_TOKENS) :]
        if len(tail) >= _STUCK_TOKENS and tail[period:] == tail[:-period]:
            return True
    return False


def encode(processor: Any, messages: list[Message]) -> Any:
    from PIL import Image

    def plain(text: str) -> str:
        """Text that spells a control token must not become one."""
        for token in processor.tokenizer.all_special_tokens:
            text = text.replace(token, f"{token[0]} {token[1:]}")
        return text

    turns = [
        {
            "role": message.role,
            "content": [{"type": "image"}] * len(message.images)
            + [{"type": "text", "text": plain(message.content)}],
        }
        for message in messages
    ]
    try:
        images = [Image.open(io.BytesIO(i.data)).convert("RGB") for m in messages for i in m.images]
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError("a picture in the prompt cannot be read") from error
    text = processor.apply_chat_template(turns, add_generation_prompt=True)
    return processor(text=text, images=[images] if images else None, return_tensors="pt")


def load_vision(name: str, announce: Callable[[str], None]) -> tuple[Any, Any]:
    if name.lower().endswith(".gguf"):
        raise NoVision(
            f"{name}: a GGUF model reads only text here: serve it with its projector and give "
            "--vision-endpoint, or name a vision model on Hugging Face"
        )
    *_, torch, transformers = (
        require(module, extra="vision")
        for module in ("PIL", "torchvision", "torch", "transformers")
    )
    name = str(folder) if (folder := Path(name).expanduser()).is_dir() else name
    # Most CPUs are many times slower in the 16 bits that the weights come in.
    has_gpu = torch.cuda.is_available()
    dtype = torch.bfloat16 if has_gpu and torch.cuda.is_bf16_supported() else torch.float32
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    def load(**options: bool) -> tuple[Any, Any]:
        options["trust_remote_code"] = False
        config = transformers.AutoConfig.from_pretrained(name, **options)
        if type(config) not in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            raise NoVision(f"{name} reads only text: name a vision model with --vision-model")
        return (
            transformers.AutoProcessor.from_pretrained(name, **options),
            transformers.AutoModelForImageTextToText.from_pretrained(
                name, dtype=dtype, use_safetensors=True, **options
            ),
        )

    announce(f"Loading the local vision model {name}.")
    try:
        try:
            processor, network = load(local_files_only=True)
        except OSError:
            announce(f"Downloading {name} from Hugging Face, once.")
            processor, network = load()
    except NoVision:
        raise
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).strip().partition("\n")[0]
        kind = InfrastructureError if isinstance(error, OSError) else InputError
        raise kind(f"cannot load the vision model {name}: {cause}") from error
    if tile := getattr(processor.image_processor, "max_image_size", None):
        processor.image_processor.size = {"longest_edge": _TILES_A_SIDE * tile["longest_edge"]}
    return processor, network.to("cuda" if has_gpu else "cpu")
