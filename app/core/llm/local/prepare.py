"""From a model's name to a GGUF file on disk, downloading and converting it the first time."""

import hashlib
import io
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import filelock
import huggingface_hub as hub
from huggingface_hub import errors
from huggingface_hub.utils import httpx
from tqdm import tqdm

from ...common.errors import InfrastructureError, InputError, TrellisError
from ...common.settings import cache_dir
from .convert import check_supported, convert

# Part of a prepared file's name. Raise it when `convert` would write something else.
_RECIPE = 1
_FILES = ("config.json", "tokenizer*.json", "chat_template.jinja", "model*.safetensors")
_DOWNLOAD_BYTES_A_SECOND = 12.5e6
_CONVERTED_BYTES_A_CORE_SECOND = 40e6


class Stopped(TrellisError):
    """The model was closed while it worked."""


class Progress:
    """Tells the user of each tenth of a long step, and ends the step when asked to stop."""

    def __init__(self, announce: Callable[[str], None], stopping: Callable[[], bool]) -> None:
        self.announce, self._stopping = announce, stopping
        self._told: dict[str, int] = {}

    def __call__(self, step: str, share: float | None = None) -> None:
        if self._stopping():
            raise Stopped("the local model was closed")
        if share is None and step not in self._told:
            self._told[step] = 0
            self.announce(step)
        elif share and (tenths := min(int(share * 10), 10)) > self._told.get(step, 0):
            self._told[step] = tenths
            self.announce(f"{step}: {tenths * 10}%")


def prepare(name: str, threads: int, progress: Progress) -> Path:
    """`name` is a GGUF file, a folder of Hugging Face weights, or a model on the hub."""
    path = Path(name).expanduser()
    if name.lower().endswith(".gguf"):
        return path
    is_folder = (path / "config.json").is_file()
    label = _folder_label(path) if is_folder else name.replace("/", "--")
    target = cache_dir() / "models" / f"{label}.v{_RECIPE}.gguf"
    if target.is_file():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    with _alone(target, progress):
        if not target.is_file():
            folder = path if is_folder else _fetch(name, threads, target.parent, progress)
            _convert_whole(folder, target, threads, progress)
    return target


def _folder_label(folder: Path) -> str:
    files = sorted(file for pattern in _FILES for file in folder.resolve().glob(pattern))
    state = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return f"{folder.resolve().name}-{hashlib.sha256(repr(state).encode()).hexdigest()[:12]}"


@contextmanager
def _alone(target: Path, progress: Progress) -> Iterator[None]:
    lock = filelock.FileLock(target.with_suffix(".lock"))
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.5)
        except filelock.Timeout:
            progress("Waiting for another process that is preparing this model")
    try:
        yield
    finally:
        lock.release()


def _convert_whole(folder: Path, target: Path, threads: int, progress: Progress) -> None:
    partial = target.with_suffix(".partial")
    try:
        convert(folder, partial, threads, lambda share: progress("Converting the model", share))
        with partial.open("r+b") as written:
            os.fsync(written)
        partial.replace(target)
    except InputError:
        raise
    except (KeyError, IndexError, ValueError) as error:
        raise InputError(f"{folder}: the model's files are damaged ({error!r})") from error
    except OSError as error:
        raise InfrastructureError(f"cannot write {target}: {error}") from error
    finally:
        partial.unlink(missing_ok=True)


def _fetch(name: str, threads: int, cache: Path, progress: Progress) -> Path:
    try:
        return _download(name, threads, cache, progress)
    except (errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError) as error:
        raise InputError(
            f"{name} is not a model that can be downloaded from Hugging Face; "
            "if a server has it, give --endpoint"
        ) from error
    except (OSError, httpx.HTTPError) as error:
        config = hub.try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and _is_whole(Path(config).parent):
            return Path(config).parent
        cause = str(error).strip().partition("\n")[0]
        raise InfrastructureError(f"cannot download {name}: {cause}") from error


def _is_whole(folder: Path) -> bool:
    shards = list(folder.glob("model*.safetensors"))
    count = re.search(r"-of-(\d+)", shards[0].name) if shards else None
    return len(shards) == (int(count[1]) if count else 1)


def _download(name: str, threads: int, cache: Path, progress: Progress) -> Path:
    info = hub.model_info(name, timeout=30)
    listed = [file.rfilename for file in info.siblings or ()]
    wanted = [file for pattern in _FILES for file in listed if fnmatch(file, pattern)]
    if "config.json" not in wanted or not wanted[-1].endswith(".safetensors"):
        raise InputError(f"{name} has no safetensors weights; give a GGUF file's path instead")
    arrived = missing = 0

    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, **options: Any) -> None:
            super().__init__(total=options.get("total"), file=io.StringIO(), disable=True)

        def update(self, n: float | None = 1) -> None:
            nonlocal arrived
            arrived += int(n or 0)
            progress("Downloading", arrived / missing if missing else 0)

    def get(file: str, **options: Any) -> Any:
        return hub.hf_hub_download(name, file, revision=info.sha, tqdm_class=Bar, **options)

    config = Path(get("config.json"))
    check_supported(json.loads(config.read_text(encoding="utf-8")), name)
    plan = [get(file, dry_run=True) for file in wanted]
    size = sum(file.file_size for file in plan)
    missing = sum(file.file_size for file in plan if file.will_download)
    # Eight-bit weights, the largest that we write, are a little over half of the original.
    if (free := shutil.disk_usage(cache).free) < 0.55 * size:
        raise InfrastructureError(f"{cache} has {free / 1e9:.1f} GB free, too little for {name}")
    progress.announce(_notice(name, missing, size, threads, cache))
    for file in wanted:
        get(file)
    return config.parent


def _notice(name: str, missing: int, size: int, threads: int, cache: Path) -> str:
    def minutes(seconds: float) -> str:
        return f"about {max(1, round(seconds / 60))} min"

    download = (
        f"downloading {missing / 1e9:.1f} GB from Hugging Face "
        f"({minutes(missing / _DOWNLOAD_BYTES_A_SECOND)} at 100 Mbit/s), then "
    )
    converting = minutes(size / _CONVERTED_BYTES_A_CORE_SECOND / threads)
    return (
        f"Preparing the local model {name}, once: {download if missing else ''}"
        f"converting it into {cache} ({converting})."
    )
