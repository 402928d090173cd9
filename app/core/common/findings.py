"""What `trellis check` reports, for either kind of workflow."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Finding:
    """An error means that the workflow will fail. A doubt is a warning."""

    severity: Severity
    code: str
    where: str
    message: str
    fix: str = ""
