"""Tunes a vision model with LoRA, for a stated time. Needs the `vision` extra."""

import io
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError
from random import Random
from typing import Any

from ...common.errors import InputError, require
from ...common.files import write_atomic
from ..model import Message
from .model import default_threads
from .vision import encode, load_vision

Example = Callable[[], tuple[Message, str]]
"""Gives a message with its picture, and the reply to learn. Pictures are read when needed."""

CHECKPOINT = "checkpoint.pt"
_RANK, _RATE, _WARM_UP_STEPS = 16, 5e-4, 5
_MOST_EPOCHS, _GPU_BATCH = 5, 4
_SECONDS_BETWEEN_CHECKPOINTS = 60


@dataclass(frozen=True)
class Tuning:
    device: str
    seconds: float
    losses: list[float]
    """One for each example that was learned from, in order."""


def tune_vision(
    base: str,
    examples: Sequence[Example],
    out: Path,
    *,
    job: str,
    seconds: float,
    seed: int,
    progress: Callable[[str], None],
) -> Tuning:
    """Write `base`, with what it has learned, into the folder `out`. A checkpoint there is
    resumed if it was made for the same `job`, and its time counts toward `seconds`."""
    torch, peft = (require(module, extra="vision") for module in ("torch", "peft"))
    torch.manual_seed(seed)
    torch.set_num_threads(default_threads())
    processor, network = load_vision(base, progress)
    device = network.device.type
    # Only the language half learns, so that no gradient passes through the costly image encoder.
    learning = {id(module) for module in network.get_decoder().modules()}
    linear = [
        name
        for name, module in network.named_modules()
        if isinstance(module, torch.nn.Linear) and id(module) in learning
    ]
    lora = peft.LoraConfig(r=_RANK, lora_alpha=2 * _RANK, target_modules=linear)
    model = peft.get_peft_model(network, lora)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, lr=_RATE)
    losses: list[float] = []
    spent = 0.0
    if (out / CHECKPOINT).exists():
        state = _checkpoint(out / CHECKPOINT, job)
        peft.set_peft_model_state_dict(model, state["adapter"])
        optimizer.load_state_dict(state["optimizer"])
        losses, spent = state["losses"], state["seconds"]

    def save() -> None:
        adapter = peft.get_peft_model_state_dict(model, save_embedding_layers=False)
        state = {"adapter": adapter, "optimizer": optimizer.state_dict(), "job": job}
        torch.save(state | {"losses": losses, "seconds": spent}, content := io.BytesIO())
        write_atomic(out / CHECKPOINT, content.getvalue())

    rng, batch = Random(seed), _GPU_BATCH if device == "cuda" else 1
    order = [one for _ in range(_MOST_EPOCHS) for one in rng.sample(examples, len(examples))]
    began, saved = time.monotonic() - spent, spent
    model.train()
    while len(losses) < len(order) and (spent < seconds or not losses):
        done = max(spent / seconds, len(losses) / len(order))
        warm = min((len(losses) / batch + 1) / _WARM_UP_STEPS, 1)
        optimizer.param_groups[0]["lr"] = _RATE * warm * max(1 - done, 0.05)
        for example in order[len(losses) : len(losses) + batch]:
            loss = _loss(model, processor, *example())
            (loss / batch).backward()
            losses.append(loss.item())
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        spent = time.monotonic() - began
        if spent - saved >= _SECONDS_BETWEEN_CHECKPOINTS:
            save()
            saved = spent
        minutes = f"{spent / 60:.0f} of {seconds / 60:g} minutes"
        progress(f"{minutes}, {len(losses)} examples, loss {losses[-1]:.2f}")
    save()
    processor.save_pretrained(out)
    model.merge_and_unload().save_pretrained(out)
    (out / CHECKPOINT).unlink()
    return Tuning(device, spent, losses)


def _checkpoint(path: Path, job: str) -> dict[str, Any]:
    import torch

    try:
        state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    except (OSError, RuntimeError, EOFError, UnpicklingError) as error:
        raise InputError(f"{path}: this checkpoint cannot be read; give a new folder") from error
    if not isinstance(state, dict) or state.get("job") != job:
        raise InputError(f"{path}: this was begun with other pairs, or another model or seed")
    return state


def _loss(model: Any, processor: Any, asked: Message, reply: str) -> Any:
    """On the reply alone, after the very tokens that the model is given when it reads."""
    import torch

    inputs = dict(encode(processor, [asked]).to(model.device, model.dtype))
    ends = model.generation_config.eos_token_id
    tokens = processor.tokenizer(reply, add_special_tokens=False)["input_ids"]
    wanted = torch.tensor([[*tokens, ends[0] if isinstance(ends, list) else ends]])
    wanted, prompt = wanted.to(model.device), inputs["input_ids"].shape
    more = {"input_ids": wanted, "attention_mask": torch.ones_like(wanted)}
    for name, value in inputs.items():
        if value.shape == prompt:
            inputs[name] = torch.cat([value, more.get(name, torch.zeros_like(wanted))], dim=1)
    logits = model(**inputs, use_cache=False, logits_to_keep=wanted.shape[1] + 1).logits
    return torch.nn.functional.cross_entropy(
        logits[0, -wanted.shape[1] - 1 : -1].float(), wanted[0]
    )
