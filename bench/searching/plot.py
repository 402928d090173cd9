"""Score against tokens, as an SVG picture."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 560, 48, 350
_LINES = {
    "trellis": ("Trellis", "#0072b2"),
    "gepa": ("GEPA 0.1.4", "#b84f00"),
    "chat2graph": ("Chat2Graph's policy", "#007a5a"),
    "random": ("Random edits", "#a0527f"),
}


def plot(
    tokens: NDArray[np.int64], scores: Mapping[str, NDArray[np.float64]], examples: float
) -> str:
    low = math.floor(10 * min(curve.min() for curve in scores.values()))
    high = math.ceil(10 * max(examples, *(curve.max() for curve in scores.values())))

    def x(spent: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * spent / tokens[-1], 1)

    def y(score: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (10 * score - low) / (high - low), 1)

    def text(left: float, top: float, words: str, anchor: str = "start", ink: str = "#444") -> str:
        return f'<text x="{left}" y="{top:.1f}" text-anchor="{anchor}" fill="{ink}">{words}</text>'

    def rule(score: float, style: str) -> str:
        return f'<path d="M{_LEFT} {y(score)}H{_RIGHT}" {style}/>'

    parts = [
        '<rect width="720" height="400" fill="#fff"/>',
        text(_LEFT, 26, "Simulation: mean true score of the best workflow so far", ink="#000"),
        text((_LEFT + _RIGHT) / 2, 390, "Tokens spent, in thousands", "middle"),
    ]
    for tenth in range(low, high + 1):
        parts += [
            rule(tenth / 10, 'stroke="#e4e4e4"'),
            text(_LEFT - 8, y(tenth / 10) + 4, f"{tenth * 10}%", "end"),
        ]
    for spent in np.linspace(0, tokens[-1], 7):
        parts.append(text(x(spent), _BOTTOM + 18, f"{spent / 1000:,.0f}", "middle"))
    parts.append(rule(examples, 'stroke="#666" stroke-dasharray="4 4"'))
    labels = [(y(examples), "Random examples", "#666")]
    for method, curve in scores.items():
        name, ink = _LINES[method]
        points = " ".join(f"{x(t)},{y(s)}" for t, s in zip(tokens[::4], curve[::4], strict=True))
        parts.append(f'<polyline points="{points}" fill="none" stroke="{ink}" stroke-width="2"/>')
        labels.append((y(curve[-1]), name, ink))
    top = 0.0
    for wanted, name, ink in sorted(labels):
        top = max(wanted + 4, top + 15)
        parts.append(text(_RIGHT + 8, top, name, ink=ink))
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 400" role="img" '
        'font-family="sans-serif" font-size="13">\n<title>Score against tokens</title>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )
