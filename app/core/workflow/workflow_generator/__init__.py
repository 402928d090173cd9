"""Generators that turn a template and a dataset into a better workflow."""
