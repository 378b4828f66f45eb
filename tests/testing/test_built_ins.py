import lacunar
from lacunar.testing import contract_test

known = lacunar.plugins()
built_ins = [name for name in known.names() if known.strategies[name].distribution == "lacunar"]

test_contract = contract_test(*built_ins, examples=25)
