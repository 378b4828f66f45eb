"""The shell of every HTML page: one file that needs no network and runs no script."""

import base64
import functools
import io
import warnings
from typing import TYPE_CHECKING, Any

import jinja2

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")


def render(template: str, **values: Any) -> str:
    """Fill a template from `templates/`. All values are escaped.

    A page extends `base.html`, is given a `title` and fills the block `body`. The filter
    `figure(description)` embeds a figure, and `table` shows a frame without its index.
    """
    return _environment().get_template(template).render(values)


def new_figure(width: float = 7.0, height: float = 4.0) -> "Figure":
    """A figure, sized in inches, that pyplot knows nothing of."""
    from lacunar.report.figures import ShownFigure

    return ShownFigure(figsize=(width, height), layout="constrained")


def with_literal_text(figure: "Figure") -> "Figure":
    """Keep a finished figure from reading a label such as `$ in, $ out` as mathematics."""
    from matplotlib.text import Text

    for axes in figure.axes:  # Ticks are made on request, and must exist to be changed.
        axes.get_xticklabels(which="both")
        axes.get_yticklabels(which="both")
    for text in figure.findobj(Text):
        text.set_parse_math(text.get_text().startswith(r"$\mathdefault{"))  # A log axis's own.
    return figure


def embed(figure: "Figure", description: str) -> Any:
    """A figure as an image element. The browser draws its text, so any script shows."""
    import matplotlib

    svg = io.BytesIO()
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "lacunar"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        with_literal_text(figure).savefig(svg, format="svg", dpi=150, metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return _element(
        '<figure><img alt="{{ alt }}" src="{{ src }}"></figure>', alt=description, src=source
    )


def table(frame: Any) -> Any:
    """A frame as a table that scrolls sideways on a narrow screen."""
    cells = frame.to_html(index=False, border=0, na_rep="", float_format="{:.4g}".format)
    return _element('<div class="scroll">{{ cells | safe }}</div>', cells=cells)


def _element(source: str, **values: str) -> Any:
    """A piece of HTML that another template inserts as it is."""
    return _snippet(source).make_module(values)


@functools.cache
def _snippet(source: str) -> jinja2.Template:
    return _environment().from_string(source)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lacunar.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(figure=embed, table=table)
    return environment
