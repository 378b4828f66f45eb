import lacunar
from lacunar.testing import contract_test

entries = lacunar.plugins().entries.values()
built_ins = [entry.cls for entry in entries if entry.distribution == "lacunar"]

test_contract = contract_test(*built_ins, examples=25)
