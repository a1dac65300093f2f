"""Build SVG elements in which all text is escaped."""

from html import escape

from markupsafe import Markup


def build_element(name: str, *children: str, **attributes: str | float) -> Markup:
    """Build an element. Pass `class_` for ``class`` and `text_anchor` for ``text-anchor``."""
    serialized = "".join(
        [
            f' {key.rstrip("_").replace("_", "-")}="{_format_attribute(value)}"'
            for key, value in attributes.items()
        ]
    )
    content = "".join([child if isinstance(child, Markup) else escape(child) for child in children])
    return Markup(f"<{name}{serialized}>{content}</{name}>")


def build_canvas(width_mm: float, height_mm: float, *children: str, title: str) -> Markup:
    """Build an image whose unit is 1 mm, with y downward. `title` is its accessible name."""
    return build_element(
        "svg",
        *children,
        width=f"{width_mm:g}mm",
        height=f"{height_mm:g}mm",
        viewBox=f"0 0 {width_mm:g} {height_mm:g}",
        role="img",
        aria_label=title,
    )


def build_text(x_mm: float, y_mm: float, text: str, style: str = "") -> Markup:
    """Build text on the baseline `y_mm`. `style` holds classes of report.css, such as `middle`."""
    return Markup(f'<text x="{x_mm:.2f}" y="{y_mm:.2f}" class="{style}">{escape(text)}</text>')


def _format_attribute(value: str | float) -> str:
    return escape(str(value)) if isinstance(value, str) else f"{round(float(value), 3):g}"
