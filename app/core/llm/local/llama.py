"""The few llama.cpp calls that the engine needs, with their pointers kept in one place."""

import ctypes
import os
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import llama_cpp as lib
import numpy as np
from numpy.typing import NDArray

from ...common.errors import InfrastructureError, InputError

Logits = NDArray[np.float32]

_LOG_ERROR = 4
_CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])


@cache
def _errors() -> tuple[deque[str], object]:
    """Silence llama.cpp but for its latest errors. The cache keeps the callback alive."""
    errors: deque[str] = deque(maxlen=8)

    def log(level: int, text: bytes, _: object) -> None:
        if level == _LOG_ERROR:
            errors.append(" ".join(text.decode(errors="replace").split()))

    callback = lib.llama_log_callback(log)
    lib.llama_log_set(callback, ctypes.c_void_p())
    lib.llama_backend_init()
    return errors, callback


@dataclass(frozen=True)
class Input:
    """One token of a batch."""

    sequence: int
    position: int
    token: int
    wants_logits: bool


class Grammar:
    """How far a reply has come through a GBNF grammar."""

    def __init__(self, vocabulary: Any, rules: str) -> None:
        self._sampler = lib.llama_sampler_init_grammar(vocabulary, rules.encode(), b"root")
        if not self._sampler:
            raise InputError("the local model cannot follow this JSON schema")

    def allows(self, tokens: Sequence[int] | NDArray[np.intp]) -> NDArray[np.bool_]:
        candidates = np.zeros(len(tokens), _CANDIDATE)
        candidates["id"] = tokens
        data = candidates.ctypes.data_as(lib.llama_token_data_p)
        array = lib.llama_token_data_array(data, len(candidates), -1, False)
        lib.llama_sampler_apply(self._sampler, ctypes.byref(array))
        return candidates["logit"] == 0

    def accept(self, token: int) -> None:
        lib.llama_sampler_accept(self._sampler, token)

    def close(self) -> None:
        lib.llama_sampler_free(self._sampler)


class Llama:
    """A loaded model and one attention cache that its sequences share. For one thread only."""

    def __init__(
        self,
        path: Path,
        *,
        threads: int,
        cells: int,
        sequences: int,
        batch: int,
        stopping: Callable[[], bool],
    ) -> None:
        errors, _ = _errors()
        errors.clear()
        loading = lib.llama_model_default_params()
        loading.progress_callback = lib.llama_progress_callback(lambda *_: not stopping())
        self._model: Any = lib.llama_model_load_from_file(os.fsencode(path), loading)
        if not self._model:
            raise InputError(f"{path}: llama.cpp cannot load it ({next(iter(errors), 'no cause')})")
        options = lib.llama_context_default_params()
        options.n_ctx, options.n_seq_max = cells, sequences
        options.n_batch = options.n_ubatch = batch
        options.n_threads = options.n_threads_batch = threads
        options.kv_unified = True
        # With it, a step computes only with its own sequences' cells, and just scans the others.
        options.flash_attn_type = lib.LLAMA_FLASH_ATTN_TYPE_ENABLED
        self._context: Any = lib.llama_init_from_model(self._model, options)
        if not self._context:
            lib.llama_model_free(self._model)
            raise InfrastructureError(f"{path}: cannot start it ({next(iter(errors), 'no cause')})")
        self._memory: Any = lib.llama_get_memory(self._context)
        self._vocabulary: Any = lib.llama_model_get_vocab(self._model)
        self._size = lib.llama_vocab_n_tokens(self._vocabulary)
        self._batch = lib.llama_batch_init(batch, 0, 1)
        self.cells = cells
        self.longest = min(cells, lib.llama_model_n_ctx_train(self._model))
        self.end = lib.llama_vocab_eos(self._vocabulary)
        self.start = lib.llama_vocab_bos(self._vocabulary)
        self.adds_start = lib.llama_vocab_get_add_bos(self._vocabulary)
        self.template = (lib.llama_model_chat_template(self._model, None) or b"").decode()
        self.can_rewind = not (
            lib.llama_model_is_recurrent(self._model) or lib.llama_model_is_hybrid(self._model)
        )
        """False for a model whose state cannot be cut back to an earlier token."""

    def tokenize(self, text: str) -> list[int]:
        data = text.encode("utf-8", "replace")
        tokens = (lib.llama_token * (len(data) + 8))()
        count = lib.llama_tokenize(
            self._vocabulary, data, len(data), tokens, len(tokens), False, True
        )
        return tokens[:count]

    def piece(self, token: int, *, special: bool = False) -> bytes:
        if token < 0:
            return b""
        buffer = ctypes.create_string_buffer(1024)
        size = lib.llama_token_to_piece(self._vocabulary, token, buffer, len(buffer), 0, special)
        return buffer.raw[: max(size, 0)]

    def is_end(self, token: int) -> bool:
        return lib.llama_vocab_is_eog(self._vocabulary, token)

    def control_texts(self) -> list[str]:
        controls = (t for t in range(self._size) if lib.llama_vocab_is_control(self._vocabulary, t))
        texts = (self.piece(token, special=True).decode(errors="ignore") for token in controls)
        return [text for text in texts if text]

    def grammar(self, rules: str) -> Grammar:
        return Grammar(self._vocabulary, rules)

    def decode(self, inputs: Sequence[Input]) -> None:
        batch = self._batch
        batch.n_tokens = len(inputs)
        for row, item in enumerate(inputs):
            batch.token[row], batch.pos[row] = item.token, item.position
            batch.n_seq_id[row], batch.seq_id[row][0] = 1, item.sequence
            batch.logits[row] = item.wants_logits
        if code := lib.llama_decode(self._context, batch):
            raise InfrastructureError(f"the local model failed (llama_decode gave {code})")

    def logits(self, row: int) -> Logits:
        """Valid until the next decode."""
        return np.ctypeslib.as_array(lib.llama_get_logits_ith(self._context, row), (self._size,))

    def share(self, source: int, target: int, length: int) -> None:
        """Give `target` the first tokens of `source`. No cell is copied."""
        lib.llama_memory_seq_cp(self._memory, source, target, 0, length)

    def cut(self, sequence: int, length: int) -> None:
        lib.llama_memory_seq_rm(self._memory, sequence, length, -1)

    def close(self) -> None:
        lib.llama_batch_free(self._batch)
        lib.llama_free(self._context)
        lib.llama_model_free(self._model)
