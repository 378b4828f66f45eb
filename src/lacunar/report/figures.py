"""Figures that a notebook shows without pyplot."""

import io

from matplotlib.figure import Figure


class ShownFigure(Figure):
    """A notebook draws plain figures only once pyplot has started its backend."""

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()
