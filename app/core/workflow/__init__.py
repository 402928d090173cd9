"""Generating datasets and workflows."""
