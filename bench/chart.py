"""Draws Skippr's speed over the fastest peer's as SVG, with a bar for each shape of input."""

from collections.abc import Mapping, Sequence
from html import escape

from turns import Series, fastest_peer, speed

# Middle tones on no background can be read on a light page and on a dark one.
_INK, _BAR = "#767e87", "#2f81f7"
_WIDTH, _BARS_FROM, _LONGEST_BAR, _TIMES_FROM, _LINE = 760, 125, 290, 480, 22
_TITLE = "Speed beside the fastest peer, which is the dashed line; longer is faster"


def chart(races: Mapping[str, Sequence[Series]]) -> str:
    unit = _LONGEST_BAR / max([1, *filter(None, map(speed, races.values()))])
    elements = [f"<title>{_TITLE}</title>", _text(0, _LINE - 6, _TITLE)]
    for line, (shape, race) in enumerate(races.items(), start=2):
        elements.append(_text(_BARS_FROM - 8, line * _LINE, shape, 'text-anchor="end"'))
        elements += _bar(race, unit, line * _LINE)
    par, height = _BARS_FROM + round(unit), (len(races) + 1) * _LINE + 10
    dashed = f'stroke="{_INK}" stroke-width="1.5" stroke-dasharray="4 3"'
    elements.append(f'<path d="M{par} {_LINE + 4}V{height}" {dashed}/>')
    size = f'width="{_WIDTH}" height="{height}" viewBox="0 0 {_WIDTH} {height}"'
    style = f'font-family="sans-serif" font-size="13" fill="{_INK}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {style}>'
    return "\n".join([head, *elements, "</svg>\n"])


def _bar(race: Sequence[Series], unit: float, y: int) -> list[str]:
    """`unit` is the length that stands for the peer's speed."""
    ours, peer = race[0].seconds, fastest_peer(race)
    if not peer:
        return [_text(_TIMES_FROM, y, f"{ours:.2f} s; no peer was right")]
    ratio = peer.seconds / ours
    length = round(ratio * unit)
    figure_from = _BARS_FROM + max(length, round(unit)) + 6  # Clear of the dashed line.
    return [
        f'<rect x="{_BARS_FROM}" y="{y - 12}" width="{length}" height="15" fill="{_BAR}"/>',
        _text(figure_from, y, f"{ratio:.2f}x", 'font-weight="bold"'),
        _text(_TIMES_FROM, y, f"{ours:.2f} s; {peer.name}: {peer.seconds:.2f} s"),
    ]


def _text(x: int, y: int, text: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(text)}</text>'
