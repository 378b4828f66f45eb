import base64
import re
from html import unescape

import attrs
from matplotlib.figure import Figure
from pandas.testing import assert_frame_equal
from tests.studies.helpers import Act, Acting, acting, recited, table

import lacunar
from lacunar.strategies import Metric, Score
from lacunar.studies import Data

MARKUP = "<script>alert(1)</script> $a_$"


def test_the_page_is_ordered_self_contained_and_escaped(tmp_path):
    data = Data(table().rename(columns={"y": MARKUP}), MARKUP, name=MARKUP)
    strategies = Act(), Act(level=1, does=MARKUP, repeat=1)
    results = lacunar.run_study(acting(*strategies, data=data, holes={"rates": [0.1, 0.3]}), jobs=1)
    results.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    parts = [
        "Scores",
        "Against the missing rate",
        "Accuracy against time",
        "Failures",
        "How to rerun it",
    ]
    assert re.findall("<h2>(.*)</h2>", page) == parts
    assert unescape(page).index(results.verdict) < page.index("<h2>")
    assert "KeyError" in page and "<script" not in page and MARKUP in unescape(page)
    sources = re.findall('(?:src|href)="([^"]*)"', page)
    assert len(sources) == 5 and all(source.startswith("data:") for source in sources)
    assert not any(b"<script" in base64.b64decode(source.split(",")[1]) for source in sources)


def test_a_study_in_which_everything_failed_has_a_page(tmp_path):
    lacunar.run_study(recited({"mean": [None]}), jobs=1).report(tmp_path / "report.html")
    assert "no estimate" in (tmp_path / "report.html").read_text("utf-8")


def test_figures_show_the_summarys_numbers_and_an_evaluators_curves():
    @attrs.frozen
    class Curved(Acting):
        def metrics(self, data):
            return [
                Metric("recall", along="kept"),
                Metric("precision", along="kept", against="recall"),
            ]

        def evaluate(self, choice, trial):
            for kept in (1, 2, 4):
                yield Score("recall", kept / 4, at=kept)
                yield Score("precision", 1 / kept, at=kept)

    results = lacunar.run_study(attrs.evolve(acting(Act()), evaluators=Curved()), jobs=1)
    figures = results.figures()
    assert all(isinstance(figure, Figure) for figure in figures.values())
    line = figures["Curves: data: acting, precision"].axes[0].lines[0]
    assert line.get_xydata().tolist() == [[0.25, 1], [0.5, 0.5], [1, 0.25]]
    dot = figures["Scores: data: acting"].axes[0].collections[1].get_offsets()[0, 0]
    assert dot == results.summary()["mean"][0]


def test_the_code_in_the_report_reruns_the_study():
    results = lacunar.compare(table(), "y", "knn(k=2)", ampute="mnar", rate=0.1, repeats=1, seed=3)
    imports, call = results.layout.rerun.split("\n\n")
    exec(imports, names := {"frame": table()})
    assert_frame_equal(eval(f"{call[:-1]}, jobs=1)", names).scores, results.scores)
