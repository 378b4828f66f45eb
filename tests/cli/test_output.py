import pandas as pd
import pytest


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.xlsx", lambda path: pd.read_excel(path, engine="openpyxl")),
        ("out.parquet", pd.read_parquet),
        ("out.tsv", pd.read_table),
        ("out.csv.gz", pd.read_csv),
        ("out.json", pd.read_json),
    ],
)
def test_a_result_has_the_format_that_its_file_name_says(name, read, cli, tmp_path):
    assert cli("rank", "heart", "--ranker", "t-test", "--output", tmp_path / name).exit_code == 0
    assert read(tmp_path / name)["feature"][0] == "chest_pain"
