"""Reading users' text files, and writing ours so that a crash loses nothing."""

import codecs
import os
import re
import shutil
import uuid
from contextlib import suppress
from functools import partial
from pathlib import Path

from .errors import InfrastructureError, InputError

MIB = 1 << 20
MAX_FILE_BYTES = 1024 * MIB

# UTF-32 comes first, because its mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_BINARY = {
    b"PK\x03\x04": "a ZIP archive or an Office file",
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office file",
    b"\x1f\x8b": "a gzip archive",
    b"%PDF-": "a PDF file",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"PAR1\x15": "a Parquet file",
}
_WESTERN = frozenset("àáâãäåæçèéêëìíîïñòóôõöøùúûüßœšžÀÁÂÄÅÆÇÈÉÊÍÑÓÖØÚÜŠ‘’“”„«»–—…•·€£°©®™¿¡×\xa0")
# The first bytes of punctuation, kana and the everyday ideographs in each double-byte encoding.
_EVERYDAY_LEADS = {
    "gb18030": {*range(0xA1, 0xA4), *range(0xB0, 0xD8)},
    "cp932": {*range(0x81, 0x84), *range(0x88, 0x99)},
    "big5": set(range(0xA1, 0xC7)),
}


def read_bytes(path: Path, *, limit: int = MAX_FILE_BYTES) -> bytes:
    """The content of a user's file, which may hold at most `limit` bytes."""
    if path.is_dir():
        raise InputError(f"{path}: this is a folder, and a file is needed")
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            # A pipe reports no size, so the read itself is bounded too.
            content = b"" if size > limit else file.read(size or limit + 1)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error
    if max(size, len(content)) > limit:
        raise InputError(f"{path}: the file is larger than the limit of {limit / MIB:g} MiB")
    return content


def read_text(path: Path, *, limit: int = MAX_FILE_BYTES) -> str:
    """The text of a user's file, in whatever encoding it was saved, with `\\n` line ends."""
    return decode(read_bytes(path, limit=limit), str(path))


def decode(content: bytes, source: str) -> str:
    for signature, kind in _BINARY.items():
        if content.startswith(signature):
            raise InputError(f"{source}: this is {kind}, not text")
    declared = _unicode_form(content)
    try:
        text = content.decode(declared or "utf-8")
    except UnicodeDecodeError as error:
        guess = None if declared else _legacy_encoding(content)
        if guess is None:
            before = content[: error.start].decode(declared or "utf-8", "replace")
            line = before.count("\n") + 1
            raise InputError(
                f"{source}, line {line}: binary data or damaged text; save the file as UTF-8"
            ) from error
        text = content.decode(guess)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{source}, line {line}: a NUL character; this is binary data, not text")
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    return re.sub(r"\r{1,2}\n|\r", "\n", text) if "\r" in text else text


def _unicode_form(content: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    # UTF-16 with no mark shows in the zero halves of its ASCII characters.
    even, odd = content[0:4096:2].count(0), content[1:4096:2].count(0)
    if max(even, odd) > 4 * min(even, odd) + min(len(content), 4096) // 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _legacy_encoding(content: bytes) -> str | None:
    """The encoding that reads as everyday text. Detectors need more of it than most files have."""
    lenient = content.decode("utf-8", "replace")
    damaged = lenient.count("\ufffd")
    sound = len(lenient) - len(lenient.encode("ascii", "ignore")) - damaged
    if b"\0" in content or sound > 2 * damaged:
        return None
    fit = partial(_everyday_share, content)
    shares = {name: fit(name) for name in ("cp1252", *_EVERYDAY_LEADS, "mac_roman", "cp850")}
    best = max(shares, key=shares.__getitem__)
    if shares[best] >= 0.8:
        return best

    from charset_normalizer import from_bytes

    found = from_bytes(content)
    if (likeliest := found.best()) is None:
        return best if shares[best] else None
    tied = {name for f in found if f.chaos <= likeliest.chaos for name in f.could_be_from_charset}
    return best if best in tied and shares[best] >= 0.5 else likeliest.encoding


def _everyday_share(content: bytes, encoding: str) -> float:
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        return 0.0
    everyday = total = 0
    for found in re.finditer(r"[^\x00-\x7f]+", text):
        run = found[0]
        total += len(run)
        if leads := _EVERYDAY_LEADS.get(encoding):
            pairs = (char.encode(encoding, "replace") for char in run)
            everyday += sum(
                len(pair) == 2 and pair[0] in leads and (encoding != "gb18030" or pair[1] > 0xA0)
                for pair in pairs
            )
        elif len(run) <= 3:
            everyday += sum(char in _WESTERN for char in run)
        if total > 10_000:
            break
    return everyday / max(total, 1)


def write_atomic(path: Path, content: str | bytes) -> None:
    """Replace a file whole, or leave it as it was."""
    if path.is_dir():
        raise InputError(f"{path}: this is a folder, and a file name is needed")
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    target = Path(os.path.realpath(path))  # Write through a link, not over it.
    unfinished = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
            path.write_bytes(data)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with unfinished.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())  # Some file systems report a full disk only now.
        with suppress(OSError):
            shutil.copymode(target, unfinished)
        unfinished.replace(target)
    except (FileExistsError, NotADirectoryError) as error:
        raise InputError(f"{path}: cannot be written: part of the path is a file") from error
    except OSError as error:
        kind = InputError if isinstance(error, PermissionError) else InfrastructureError
        raise kind(f"{path}: cannot be written: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            unfinished.unlink()
