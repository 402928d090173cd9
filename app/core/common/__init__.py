"""Errors, settings and file reading, shared by every layer."""
