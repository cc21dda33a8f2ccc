"""The allreduce's speed beside the best MPI's, as SVG."""

import math
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from collective.report import show_size
from collective.results import Figures, Results, ratios_of
from collective.rows import GLOOS, MPIS, Ratio

# Of one panel, and of the axes within it.
WIDTH, HEIGHT = 440, 290
LEFT, RIGHT, TOP, BOTTOM = 50, 410, 36, 236

# A line is the fastest of its contenders, a colour and its dashes.
LINES = {
    "rondo": (("rondo",), "#0b62c4", "none"),
    "shared buffers": (("rondo, shared",), "#12936a", "none"),
    "best Gloo": (GLOOS, "#c96a00", "none"),
    "bare loop": (("bare loop",), "#777", "4 3"),
}
PANELS = {"shared memory": ("shm", "shared"), "TCP": ("tcp",)}


def add(parent: Element, tag: str, text: str | None = None, **attributes: str | float) -> Element:
    values = {
        name.replace("_", "-"): value if isinstance(value, str) else f"{value:.4g}"
        for name, value in attributes.items()
    }
    element = SubElement(parent, tag, values)
    element.text = text
    return element


def draw_line(
    panel: Element,
    index: int,
    label: str,
    points: list[tuple[float, float]],
    colour: str,
    dashes: str = "none",
) -> None:
    """With its entry in the legend."""
    pen = add(panel, "g", stroke=colour, stroke_width=2, stroke_dasharray=dashes, fill="none")
    add(pen, "polyline", points=" ".join(f"{x:.1f},{y:.1f}" for x, y in points))
    for x, y in points:
        add(panel, "circle", cx=x, cy=y, r=2.5, fill=colour)
    x, y = LEFT + index * 125, HEIGHT - 16
    add(pen, "line", x1=x, x2=x + 18, y1=y, y2=y)
    add(panel, "text", label, x=x + 24, y=y + 4)


def picture_of(panels: list[Element]) -> str:
    """The panels side by side."""
    size = {"width": str(WIDTH * len(panels)), "height": str(HEIGHT)}
    svg = Element("svg", size, xmlns="http://www.w3.org/2000/svg")
    svg.set("viewBox", f"0 0 {size['width']} {HEIGHT}")
    add(svg, "rect", width="100%", height="100%", fill="white")
    for index, panel in enumerate(panels):
        move = f"translate({index * WIDTH})"
        style = add(svg, "g", transform=move, font_family="sans-serif", font_size=12, fill="#222")
        style.extend(panel)
    indent(svg)
    return tostring(svg, encoding="unicode") + "\n"


def speeds_in(rows: list[Figures]) -> dict[str, dict[int, float]]:
    lines: dict[str, dict[int, float]] = {}
    for label, (names, _, _) in LINES.items():
        for found in (ratios_of(Ratio(label, name, MPIS), row) for name in names for row in rows):
            for size, speed in found.items():
                line = lines.setdefault(label, {})
                line[size] = max(speed, line.get(size, speed))
    return lines


def draw_panel(panel: Element, title: str, lines: dict[str, dict[int, float]]) -> None:
    sizes = sorted({size for line in lines.values() for size in line})
    step = (RIGHT - LEFT) / max(1, len(sizes) - 1)
    fastest = max(1, *(speed for line in lines.values() for speed in line.values()))
    top = math.ceil(2 * fastest) / 2

    def height(speed: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * speed / top

    add(panel, "text", f"Allreduce over {title}: speed, with the best MPI as 1", x=LEFT, y=20)
    for halves in range(0, int(2 * top) + 1, 1 if top <= 4 else 2):
        y = height(halves / 2)
        add(panel, "line", x1=LEFT, x2=RIGHT, y1=y, y2=y, stroke="#222" if halves == 2 else "#ddd")
        add(panel, "text", f"{halves / 2:g}", x=LEFT - 10, y=y + 4, text_anchor="end")
    for index, size in enumerate(sizes):
        x = LEFT + index * step
        add(panel, "text", show_size(size), x=x, y=BOTTOM + 18, text_anchor="middle")
    for index, (label, line) in enumerate(lines.items()):
        points = [(LEFT + sizes.index(size) * step, height(speed)) for size, speed in line.items()]
        draw_line(panel, index, label, points, *LINES[label][1:])


def plot(results: Results) -> str | None:
    """Nothing, if the run has none of the rows that are drawn."""
    panels = []
    for title, names in PANELS.items():
        if lines := speeds_in([results.rows[name] for name in names if name in results.rows]):
            panels.append(Element("g"))
            draw_panel(panels[-1], title, lines)
    return picture_of(panels) if panels else None
