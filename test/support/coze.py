"""Coze's cloud export, rebuilt around a canvas."""

import io
import json
import struct
import zipfile

import yaml


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tree(content, name=""):
    """Coze's own container, from a mapping of names to text or to further mappings."""
    spelled = name.encode()
    if isinstance(content, dict):
        children = b"".join(tree(child, key) for key, child in content.items())
        return struct.pack("<BHIH", 1, len(spelled), 0, len(content)) + spelled + children
    data = content.encode()
    return struct.pack("<BHIH", 2, len(spelled), len(data), 0) + spelled + data


def padded(value):
    """With the empty `left` and `right` that Coze's server adds to each input."""
    if isinstance(value, list):
        return [padded(member) for member in value]
    if not isinstance(value, dict):
        return value
    blanks = {"left": {}, "right": {}} if "input" in value else {}
    return blanks | {key: padded(member) for key, member in value.items()}


def exported(canvas, name="demo", **main):
    manifest = {"type": "Workflow", "version": "1.0.0", "main": {"id": 1, "name": name, **main}}
    files = {
        "workflow": {f"{name}-draft.json": json.dumps(padded(canvas))},
        "MANIFEST.yml": yaml.dump(manifest),
    }
    return zipped({f"Workflow-{name}-draft-1.zip": tree(files)})
