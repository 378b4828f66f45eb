from .fitting import ImputedTable as ImputedTable
from .fitting import impute_table as impute_table
from .imputations import Imputations as Imputations
from .imputations import impute as impute
from .model import TableModel as TableModel
