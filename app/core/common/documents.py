"""Parsing YAML and JSON from users, within stated limits."""

import json
from typing import Any

import yaml

from .errors import InputError


def parse_yaml(text: str, source: str) -> Any:
    """Plain data from YAML. An alias gives the very object that its anchor names."""
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{source}: {error}") from error


def parse_json(text: str, source: str) -> Any:
    """Plain data from JSON."""
    try:
        return json.loads(text)
    except ValueError as error:
        raise InputError(f"{source}: {error}") from error
