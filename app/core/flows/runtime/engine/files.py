"""The files of one run, held in memory, behind the several protocols that graphon asks for."""

import json
import mimetypes
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any
from uuid import uuid4

from graphon.file.enums import FileTransferMethod
from graphon.file.file_factory import standardize_file_type
from graphon.file.models import File
from graphon.variables.segments import Segment
from pydantic import BaseModel

from ....common.errors import InputError
from ..placeholders import Upload
from ..trace import NodeFailed


class FileStore:
    multimodal_send_format = "base64"

    def __init__(self) -> None:
        self._held: dict[str, tuple[File, bytes]] = {}

    def admit(self, value: Any) -> Any:
        """The value, with each Upload in it as a file that the engine can read."""
        if isinstance(value, list):
            return [self.admit(item) for item in value]
        if isinstance(value, Upload):
            kind = mimetypes.guess_type(value.name)[0] or "application/octet-stream"
            return self.create_file_by_raw(
                file_binary=value.content, mimetype=kind, filename=value.name
            )
        return value

    def create_file_by_raw(
        self, *, file_binary: bytes, mimetype: str, filename: str | None = None
    ) -> File:
        key = str(uuid4())
        filename = filename or f"file{mimetypes.guess_extension(mimetype.split(';')[0]) or ''}"
        extension = PurePath(filename).suffix.lower()
        file = File(
            file_id=key,
            file_type=standardize_file_type(extension=extension, mime_type=mimetype),
            transfer_method=FileTransferMethod.LOCAL_FILE,
            reference=key,
            filename=filename,
            extension=extension,
            mime_type=mimetype,
            size=len(file_binary),
        )
        self._held[key] = (file, file_binary)
        return file

    def build_from_mapping(self, *, mapping: Mapping[str, Any]) -> File:
        return self._held[mapping["tool_file_id"]][0]

    def download(self, file: File) -> bytes:
        if file.reference not in self._held:
            raise NodeFailed(f"the file {file.filename} was not given to this run")
        return self._held[file.reference][1]

    def load_file_bytes(self, *, file: File) -> bytes:
        return self.download(file)

    def resolve_file_url(self, *, file: File, for_external: bool = True) -> str:
        return f"upload:{file.filename}"


def document_text(name: str, content: bytes) -> str:
    """The text of a PDF or DOCX file, as a document extractor reads it."""
    from graphon.nodes.document_extractor import exc, node

    read = (
        node._extract_text_from_pdf if name.lower()[-4:] == ".pdf" else node.extract_text_from_docx
    )
    try:
        return str(read(content))
    except exc.DocumentExtractorError as error:
        raise InputError(f"{name}: cannot be read: {error}") from error


def plain(value: Any) -> Any:
    """A value of the engine's as JSON data."""
    return json.loads(json.dumps(value, default=_encode))


def _encode(value: Any) -> Any:
    if isinstance(value, Segment):
        return value.value
    if isinstance(value, File):
        fields = {"type", "filename", "extension", "mime_type", "size", "transfer_method"}
        return value.model_dump(include=fields) | {"url": f"upload:{value.filename}"}
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    return dict(value) if isinstance(value, Mapping) else str(value)
