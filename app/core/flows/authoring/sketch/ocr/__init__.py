"""Reads a clean picture of a flowchart with no vision model. Needs the `ocr` extra.

OCR gives the lines of text. A closed, regular outline around some of them is a box. The ink that
is left is thinned to curves, and each is followed to the box at either end.
"""
