from pathlib import Path

import lacunar
from lacunar.testing import contract_test

test_contract = contract_test("extra-trees", "normal-scores", "outage", "worst-tenth", examples=20)


def test_the_study_uses_all_four_in_workers():
    results = lacunar.run_study(Path(__file__).parents[1] / "study.toml", jobs=2)
    assert results.failures.empty
    assert (results.scores["metric"] == "worst-tenth").sum() == 2 * 5
