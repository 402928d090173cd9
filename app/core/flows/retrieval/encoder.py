"""A sentence encoder, from the hub or from a folder. It needs the `encoder` extra."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...common.documents import parse_json, require_version
from ...common.errors import InfrastructureError, InputError, require
from ...common.files import read_text, write_atomic
from .catalog import KINDS, Kind
from .words import spaced

DEFAULT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
VERSION = 1
MARK = "trellis_encoder"
MANIFEST = "trellis-encoder.json"
# One word each: a query is often a few tokens, and a sentence before it would outweigh it.
INSTRUCTIONS: Mapping[Kind, str] = {kind: f"{kind}:" for kind in KINDS}
MAX_TOKENS = 128
_CHUNK = 8


@dataclass(frozen=True)
class Tokens:
    """A text's tokens. Its vector leaves out the first `skipped`, which are the instruction:
    that steers the rest through attention, and does not make all queries alike."""

    ids: tuple[int, ...]
    skipped: int = 0


class Encoder:
    def __init__(self, model: Any, tokenizer: Any, instructions: Mapping[Kind, str]) -> None:
        self.model, self.tokenizer, self.instructions = model, tokenizer, instructions

    @classmethod
    def open(cls, name: str) -> "Encoder":
        """Only a tuned encoder is given instructions: any other would take them for the query."""
        folder = Path(name).expanduser()
        is_path = folder.exists() or name.startswith((".", "/", "~")) or name.count("/") > 1
        if is_path and not (folder / "config.json").is_file():
            raise InputError(f"{name}: this is not an encoder's folder: it has no config.json")
        instructions = read_instructions(folder / MANIFEST) if (folder / MANIFEST).exists() else {}
        require("torch", extra="encoder")
        transformers = require("transformers", extra="encoder")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        source = str(folder) if is_path else name
        try:
            # Safetensors hold only numbers, where a pickle could run code.
            model = transformers.AutoModel.from_pretrained(
                source, use_safetensors=True, trust_remote_code=False, dtype="float32"
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        except Exception as error:  # The hub, the weights and the tokenizer each raise their own.
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"{name}: cannot load this encoder: {cause}") from error
        return cls(model.eval(), tokenizer, instructions)

    def save(self, folder: Path, **facts: Any) -> None:
        try:
            self.model.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)
        except Exception as error:  # Safetensors reports a full disk as an error of its own.
            raise InfrastructureError(f"{folder}: cannot be written: {error}") from error
        manifest = {MARK: VERSION, "instructions": dict(self.instructions), **facts}
        write_atomic(folder / MANIFEST, json.dumps(manifest, ensure_ascii=False, indent=2) + "\n")

    def tokens(self, text: str, task: Kind | None = None) -> Tokens:
        """A query has a `task`; an entry has none."""
        instruction = self.instructions.get(task, "") if task else ""
        whole = f"{instruction} {spaced(text)}".strip().encode(errors="replace").decode()
        ids = self.tokenizer(whole, truncation=True, max_length=MAX_TOKENS)["input_ids"]
        # All but the end marker, so that even an empty query has a token to average.
        skipped = len(self.tokenizer(instruction)["input_ids"]) - 1 if instruction else 0
        return Tokens(tuple(ids), skipped)

    def vectors(self, texts: Sequence[Tokens], states: Mapping[Tokens, Any] | None = None) -> Any:
        """Unit vectors, a row for each text. `states` stand in for the tokens, in training."""
        import torch

        rows = {}
        for chunk in chunks(texts):
            for text, hidden in zip(chunk, self.hidden(chunk, states), strict=True):
                rows[text] = hidden[text.skipped :].mean(0)
        return torch.nn.functional.normalize(torch.stack([rows[text] for text in texts]))

    def hidden(
        self, texts: Sequence[Tokens], states: Mapping[Tokens, Any] | None = None
    ) -> list[Any]:
        """The last layer's output for each token of each text."""
        import torch
        from torch.nn.utils.rnn import pad_sequence

        mask = pad_sequence([torch.ones(len(t.ids), dtype=torch.long) for t in texts], True)
        if states is None:
            ids = [torch.tensor(text.ids) for text in texts]
            given = {"input_ids": pad_sequence(ids, True, self.tokenizer.pad_token_id or 0)}
        else:
            given = {"inputs_embeds": pad_sequence([states[text] for text in texts], True)}
        output = self.model(**given, attention_mask=mask).last_hidden_state
        return [row[: len(text.ids)] for row, text in zip(output, texts, strict=True)]

    def embed(self, texts: Sequence[str], task: Kind | None = None) -> Any:
        import torch

        with torch.no_grad():
            return self.vectors([self.tokens(text, task) for text in texts])

    def index(self, kind: Kind | None, texts: Sequence[str]) -> "Vectors":
        return Vectors(self, kind, self.embed(texts))


@dataclass(frozen=True)
class Vectors:
    encoder: Encoder
    kind: Kind | None
    rows: Any

    def scores(self, query: str) -> list[float]:
        return list((self.rows @ self.encoder.embed([query], self.kind)[0]).tolist())


def chunks(texts: Sequence[Tokens]) -> list[list[Tokens]]:
    """Each text once, among others of its length, so that little work goes on padding."""
    ordered = sorted(dict.fromkeys(texts), key=lambda text: len(text.ids))
    return [ordered[at : at + _CHUNK] for at in range(0, len(ordered), _CHUNK)]


def read_instructions(path: Path) -> dict[Kind, str]:
    """Those that the encoder was tuned with, whatever this release would choose."""
    data = parse_json(read_text(path), str(path))
    require_version(data, MARK, VERSION, str(path), "an encoder's file")
    given = data.get("instructions")
    if not isinstance(given, dict) or not all(isinstance(given.get(k), str) for k in KINDS):
        raise InputError(f"{path}: instructions must have a text for each of {', '.join(KINDS)}")
    return {kind: given[kind] for kind in KINDS}
