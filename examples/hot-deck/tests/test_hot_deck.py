import numpy as np
import pandas as pd

import lacunar
from lacunar.testing import contract_test

test_contract = contract_test("hot-deck")


def test_donors_come_from_the_same_group():
    frame = pd.DataFrame({"region": ["north", "south"] * 50, "pay": np.arange(100.0)})
    holed = lacunar.ampute(frame, columns="pay")
    for table in lacunar.impute(holed, "hot-deck"):
        assert (table["pay"] % 2 == frame["pay"] % 2).all()
