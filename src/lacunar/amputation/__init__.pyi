from .amputing import ampute as ampute
from .holes import Amputation as Amputation
