from .page import PALETTE as PALETTE
from .page import embed as embed
from .page import new_figure as new_figure
from .page import render as render
from .page import with_literal_text as with_literal_text
