"""Draws a table's column as bars, so that each figure is written only in its table.

A comment before a table asks for it: `<!-- plot: ÷ Numba -->` names the column.
"""

from html import escape

from docutils import nodes

_PREFIX = "<!-- plot:"
_ROW, _LABELS, _BARS, _TOP = 24, 330, 330, 30  # pixels


def _cells(row):
    return [entry.astext() for entry in row.findall(nodes.entry)]


def _number(text):
    above, _, below = text.split()[0].replace(",", "").partition("/")
    return float(above) / float(below or 1)


def _svg(title, bars):
    """Bars from zero. A dashed line marks 1, where a ratio has one."""
    is_ratio = "÷" in title or "speed-up" in title
    scale = _BARS / max(*(_number(text) for _, text in bars), 1.0 if is_ratio else 0)
    height = _TOP + _ROW * len(bars)
    parts = [f'<text x="{_LABELS}" y="16" font-weight="bold">{escape(title)}</text>']
    for row, (label, text) in enumerate(bars):
        y, width = _TOP + _ROW * row, _number(text) * scale
        parts += [
            f'<text x="{_LABELS - 8}" y="{y + 14}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{_LABELS}" y="{y + 2}" width="{width:.1f}" height="16" fill="#4c8fd6"/>',
            f'<text x="{_LABELS + _BARS + 10}" y="{y + 14}">{escape(text)}</text>',
        ]
    if is_ratio:
        line = f"M{_LABELS + scale:.1f} {_TOP - 4}V{height}"
        parts.append(f'<path d="{line}" stroke="currentColor" stroke-dasharray="3"/>')
    return (
        f'<svg viewBox="0 0 {_LABELS + _BARS + 70} {height + 8}" role="img" font-size="13" '
        f'fill="currentColor"><title>{escape(title)}</title>{"".join(parts)}</svg>'
    )


def _draw(app, tree):
    for comment in list(tree.findall(nodes.raw)):
        if not comment.astext().startswith(_PREFIX):
            continue
        title = comment.astext().strip().removeprefix(_PREFIX).removesuffix("-->").strip()
        table = comment.next_node(nodes.table, siblings=True)
        header, *rows = map(_cells, table.findall(nodes.row))
        column = header.index(title)
        named = [place for place in range(column) if place == 0 or not rows[0][place][0].isdigit()]
        bars = [(", ".join(row[place] for place in named), row[column]) for row in rows]
        comment.replace_self(nodes.raw("", _svg(title, bars), format="html"))


def setup(app):
    app.connect("doctree-read", _draw)
    return {"parallel_read_safe": True}
