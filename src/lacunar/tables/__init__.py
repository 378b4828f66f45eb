"""`Table`, the one form in which strategies see data, and its edges with data frames."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
