from .encoding import Encoding as Encoding
from .frames import to_frame as to_frame
from .frames import to_table as to_table
from .table import Column as Column
from .table import Table as Table
from .table import Target as Target
