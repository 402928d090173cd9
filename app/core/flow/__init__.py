"""Dify- and Coze-style workflows: their types, checks and repairs."""
