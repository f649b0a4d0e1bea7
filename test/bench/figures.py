"""A measured figure beside its target: as text, as a Markdown table and as a chart."""

import operator
from dataclasses import dataclass
from html import escape

HOLDS = {"at most": operator.le, "under": operator.lt, "at least": operator.ge}

ROW_HEIGHT, LABEL_WIDTH, TARGET_WIDTH, CHART_WIDTH = 24, 470, 130, 1010
STYLE = """\
text { font: 13px sans-serif; fill: #1f2328 }
.paper { fill: #fff } .met { fill: #2e8b57 } .missed { fill: #c0392b } line { stroke: #1f2328 }"""


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


@dataclass
class Figure:
    title: str
    value: float
    unit: str = ""
    bound: str | None = None  # a key of HOLDS; without one the figure is only shown
    limit: float = 0
    detail: str = ""

    @property
    def is_missed(self) -> bool:
        return self.bound is not None and not HOLDS[self.bound](self.value, self.limit)

    def _amount(self, value: float) -> str:
        return f"{number(value)} {self.unit}".strip()

    @property
    def measured(self) -> str:
        return self._amount(self.value)

    @property
    def target(self) -> str:
        return f"{self.bound} {self._amount(self.limit)}" if self.bound else ""

    @property
    def verdict(self) -> str:
        return "MISSED" if self.is_missed else "met" if self.bound else ""


def as_text(figure: Figure) -> str:
    columns = f"{figure.title:<62} {figure.measured:>11}  {figure.target:<20} {figure.verdict:<6}"
    return f"  {columns}  {figure.detail}".rstrip()


def as_markdown(figures: list[Figure]) -> str:
    rows = [("Work", "Measured", "Target", "", "From"), ("---",) * 5]
    rows += [
        (each.title, each.measured, each.target, each.verdict, each.detail) for each in figures
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def as_svg(figures: list[Figure]) -> str:
    """Each bar is a figure as a share of its target, cut off at twice that."""
    rows = [figure for figure in figures if figure.bound]
    height = ROW_HEIGHT * (len(rows) + 2)
    target_x = LABEL_WIDTH + TARGET_WIDTH
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {CHART_WIDTH} {height}" role="img">',
        "<title>Each measured figure as a share of its target</title>",
        f"<style>{STYLE}</style>",
        f'<rect class="paper" width="{CHART_WIDTH}" height="{height}"/>',
        f'<text x="{target_x}" y="18" text-anchor="middle">target</text>',
    ]
    for row, figure in enumerate(rows, start=1):
        share = figure.value / figure.limit if figure.limit else 2 * figure.value
        width = max(1, TARGET_WIDTH * min(share, 2))
        top, line = ROW_HEIGHT * row + 4, ROW_HEIGHT * row + 17
        result = f"{figure.measured} ({figure.target}): {figure.verdict.lower()}"
        title = escape(figure.title)
        parts += [
            f'<text x="{LABEL_WIDTH - 8}" y="{line}" text-anchor="end">{title}</text>',
            f'<rect class="{figure.verdict.lower()}" x="{LABEL_WIDTH}" y="{top}" '
            f'width="{width:.0f}" height="{ROW_HEIGHT - 8}"/>',
            f'<text x="{target_x + TARGET_WIDTH + 8}" y="{line}">{escape(result)}</text>',
        ]
    parts.append(f'<line x1="{target_x}" x2="{target_x}" y1="24" y2="{height - ROW_HEIGHT}"/>')
    return "\n".join([*parts, "</svg>\n"])
