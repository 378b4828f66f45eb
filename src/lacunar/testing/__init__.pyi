from .contracts import contract as contract
from .contracts import contract_test as contract_test
from .contracts import replay as replay
from .generators import frames as frames
from .generators import labelled_tables as labelled_tables
from .generators import tables as tables
from .shrinking import Check as Check
from .shrinking import ContractError as ContractError
