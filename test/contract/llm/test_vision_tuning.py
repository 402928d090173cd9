"""`trellis flow train-vision`, on a tiny model with random weights."""

import os
import shutil
from pathlib import Path

import pytest

from app.core.jobs.flow_sketches import train_vision
from app.core.llm.local import vision_tuning
from app.core.llm.model import Message, Request
from app.core.llm.roles import LOCAL_VISION_MODEL, open_vision
from support.cli import trellis

PAIRS = Path(__file__).parents[2] / "samples" / "sketch-v1"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """SmolVLM's architecture and tokenizer."""
    if not os.environ.get("CI"):
        pytest.importorskip("peft", reason="needs the vision extra")
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("tiny")
    config = transformers.AutoConfig.from_pretrained(LOCAL_VISION_MODEL)
    small = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    config.vision_config.update(small | {"num_attention_heads": 1, "image_size": 64})
    config.text_config.update(small | {"num_attention_heads": 1, "num_key_value_heads": 1})
    processor = transformers.AutoProcessor.from_pretrained(LOCAL_VISION_MODEL, image_seq_len=1)
    processor.image_processor.max_image_size = {"longest_edge": 64}
    processor.save_pretrained(folder)
    torch.manual_seed(0)
    transformers.AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
    return str(folder)


@pytest.mark.torch
async def test_a_resumed_run_learns_and_its_folder_is_a_vision_model(tiny, tmp_path, monkeypatch):
    from safetensors.torch import load_file

    def interrupt(text):
        if "2 examples" in text:
            raise KeyboardInterrupt

    monkeypatch.setattr(vision_tuning, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    out, shown = tmp_path / "tuned", []
    with pytest.raises(KeyboardInterrupt):
        train_vision([PAIRS], out, tiny, 5, 0, interrupt)
    arguments = "flow", "train-vision", PAIRS, "--out", out, "--vision-model", tiny
    assert "was begun with other pairs" in trellis(*arguments, "--seed", 1).err
    losses = train_vision([PAIRS], out, tiny, 5, 0, shown.append).losses
    assert "3 examples" in shown[1] and len(losses) == 5
    assert losses == sorted(set(losses), reverse=True)

    before, after = (load_file(Path(one, "model.safetensors")) for one in (tiny, out))
    changed = [name for name in before if not before[name].float().equal(after[name].float())]
    assert changed and all("text_model.layers" in name for name in changed)
    reply = await open_vision(str(out)).complete(Request((Message("user", "Hi"),), max_tokens=2))
    assert reply.usage.completion == 2
    assert "already exists" in trellis(*arguments).err


@pytest.mark.torch
def test_training_stops_at_the_time_limit(tiny, tmp_path):
    arguments = PAIRS, "--out", tmp_path, "--vision-model", tiny, "--minutes", 1e-9, "--json"
    assert trellis("flow", "train-vision", *arguments).json()["examples"] == 1


def test_bad_pairs_are_refused_before_a_model_is_loaded(tmp_path):
    def refusal(*more):
        done = trellis("flow", "train-vision", tmp_path, "--out", tmp_path / "out", *more)
        assert done.code == 2 and not (tmp_path / "out").exists()
        return done.err

    assert "there are no pairs here" in refusal()
    shutil.copy(PAIRS / "sketch-0-0001.json", tmp_path)
    assert "picture is missing" in refusal() and "more than 0" in refusal("--minutes", 0)
