"""Hugging Face weights of the Llama or Granite architecture to a quantized GGUF file."""

import json
import math
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Quant
from numpy.typing import NDArray

from ...common.errors import InputError
from .quantize import q4_k

_ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "granite": gguf.MODEL_ARCH.GRANITE}
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_WEIGHTS_AT_ONCE = 1 << 18
# Four bits cost a model this small much of what it knows, and it is quick enough at eight.
_SMALL_MODEL = 1e9

Settings = dict[str, Any]


@dataclass(frozen=True)
class _Tensor:
    name: str
    shape: tuple[int, ...]
    dtype: str
    file: Path
    offset: int

    def read(self, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        stored = np.memmap(self.file, _STORED_AS[self.dtype], "r", self.offset, self.shape)[rows]
        if self.dtype == "BF16":
            return np.left_shift(stored, 16, dtype=np.uint32).view(np.float32)
        return np.array(stored, np.float32)


def check_supported(config: Settings, name: str) -> None:
    """Refuse what cannot be converted, before its weights are downloaded."""
    kind, scaling = config.get("model_type"), _rope(config).get("rope_type", "default")
    if kind not in _ARCHITECTURES or scaling not in ("default", "llama3"):
        what = f"{kind} models" + (f" with {scaling} scaling" if kind in _ARCHITECTURES else "")
        raise InputError(f"{name}: Trellis cannot convert {what}; give a GGUF file of it")


def convert(folder: Path, target: Path, threads: int, progress: Callable[[float], None]) -> None:
    """Write the model one tensor at a time. `progress` hears the share done, and may raise."""
    config = _settings(folder / "config.json")
    check_supported(config, str(folder))
    names = gguf.get_tensor_name_map(
        _ARCHITECTURES[config["model_type"]], config["num_hidden_layers"]
    )
    tensors = {
        name: tensor
        for tensor in _tensors(folder)
        if (name := names.get_name(tensor.name, try_suffixes=(".weight", ".bias")))
    }
    if "token_embd.weight" not in tensors:
        raise InputError(f"{folder}: there are no safetensors weights")
    total = sum(math.prod(tensor.shape) for tensor in tensors.values())
    kinds = {name: _quantization(name, tensor.shape, total) for name, tensor in tensors.items()}

    writer = gguf.GGUFWriter(target, config["model_type"])
    with closing(writer), ThreadPoolExecutor(threads) as pool:
        _add_dimensions(writer, config)
        _add_tokenizer(writer, folder, config)
        if (factors := _rope_factors(config)) is not None:
            writer.add_tensor_info(
                "rope_freqs.weight", factors.shape, factors.dtype, factors.nbytes
            )
        for name, tensor in tensors.items():
            size = math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kinds[name]))
            writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, kinds[name])
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        if factors is not None:
            writer.write_tensor_data(factors)
        done = 0
        for name, tensor in tensors.items():
            order = _row_order(name, tensor.shape[0], config)
            writer.write_tensor_data(_quantize(tensor, order, kinds[name], pool))
            done += math.prod(tensor.shape)
            progress(done / total)


def _settings(path: Path) -> Settings:
    return json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}


def _tensors(folder: Path) -> Iterator[_Tensor]:
    # The safetensors package reads bfloat16 only through torch, and the format is this simple.
    for file in sorted(folder.glob("model*.safetensors")):
        with file.open("rb") as stream:
            length = int.from_bytes(stream.read(8), "little")
            header = json.loads(stream.read(min(length, 1 << 26)))
        header.pop("__metadata__", None)
        for name, entry in header.items():
            if entry["dtype"] not in _STORED_AS:
                raise InputError(f"{file}: {name} is {entry['dtype']}; give a GGUF file instead")
            offset = 8 + length + entry["data_offsets"][0]
            yield _Tensor(name, tuple(entry["shape"]), entry["dtype"], file, offset)


def _quantization(name: str, shape: tuple[int, ...], parameters: int) -> Quant:
    if len(shape) == 1 or shape[1] % 32:
        return Quant.F32
    if parameters < _SMALL_MODEL or shape[1] % 256 or not name.startswith("blk."):
        return Quant.Q8_0
    return Quant.Q4_K


def _row_order(name: str, rows: int, config: Settings) -> NDArray[np.intp]:
    """Hugging Face keeps a head's rotary pairs in two halves, and llama.cpp interleaves them."""
    order = np.arange(rows)
    if re.search(r"\.attn_[qk]\.", name):
        return order.reshape(-1, 2, _head_size(config) // 2).swapaxes(1, 2).ravel()
    return order


def _quantize(
    tensor: _Tensor, order: NDArray[np.intp], kind: Quant, pool: ThreadPoolExecutor
) -> NDArray[Any]:
    if kind == Quant.F32:
        return tensor.read(order)
    packed = np.empty(gguf.quant_shape_to_byte_shape(tensor.shape, kind), np.uint8)
    step = max(_WEIGHTS_AT_ONCE // tensor.shape[1], 1)

    def pack(start: int) -> None:
        rows = tensor.read(order[start : start + step])
        packed[start : start + step] = (
            q4_k(rows) if kind == Quant.Q4_K else gguf.quantize(rows, kind)
        )

    list(pool.map(pack, range(0, len(order), step)))
    return packed


def _head_size(config: Settings) -> int:
    return config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]


def _rope(config: Settings) -> Settings:
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    defaults = {
        "rope_theta": config.get("rope_theta", 1e4),
        "rope_type": rope.get("type", "default"),
    }
    return defaults | rope


def _rope_factors(config: Settings) -> NDArray[np.float32] | None:
    """Llama 3 slows its low rotary frequencies, leaves the high ones, and blends in between."""
    rope, size = _rope(config), _head_size(config)
    if rope["rope_type"] != "llama3":
        return None
    wavelengths = 2 * np.pi * rope["rope_theta"] ** (np.arange(0, size, 2) / size)
    turns = rope["original_max_position_embeddings"] / wavelengths
    low, high = rope["low_freq_factor"], rope["high_freq_factor"]
    kept = np.clip((turns - low) / (high - low), 0, 1)
    return (1 / ((1 - kept) / rope["factor"] + kept)).astype(np.float32)


def _add_dimensions(writer: gguf.GGUFWriter, config: Settings) -> None:
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config.get("num_key_value_heads") or config["num_attention_heads"])
    writer.add_key_length(_head_size(config))
    writer.add_value_length(_head_size(config))
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base(_rope(config)["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: Settings) -> None:
    tokenizer = _settings(folder / "tokenizer.json")
    steps = json.dumps(tokenizer.get("pre_tokenizer"))
    if "ByteLevel" not in steps:
        raise InputError(f"{folder}: only byte-level tokenizers convert; give a GGUF file instead")
    tokens = [f"[PAD{index}]" for index in range(config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for text, index in tokenizer["model"]["vocab"].items():
        tokens[index], kinds[index] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    splitter = "smollm" if "Digits" in steps else "dbrx" if "Split" in steps else "gpt-2"
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama-bpe" if tokenizer["model"].get("ignore_merges") else splitter)
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)
