"""How much a graph's files may hold. The embedded engine keeps the whole graph in memory."""

from ...common.files import MIB

MAX_BYTES = 1024 * MIB
MAX_SCRIPT_BYTES = 256 * MIB
MAX_FILES = 2_000
MAX_ELEMENTS = 20_000_000
MAX_KINDS = 5_000
MAX_NESTING = 64
MAX_STATEMENT_SECONDS = 300
