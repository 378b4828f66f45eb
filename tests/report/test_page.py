import base64
import re

import pandas as pd

from lacunar.report.page import embed, new_figure, render, table


def svg_of(figure):
    return base64.b64decode(re.search(r'base64,([^"]+)', str(embed(figure, "a plot")))[1]).decode()


def test_a_page_escapes_its_title_and_fetches_nothing():
    page = render("base.html", title="<b>a & b</b>")
    assert "<h1>&lt;b&gt;a &amp; b&lt;/b&gt;</h1>" in page
    assert not re.search(r"https?://|<script|<link", page)


def test_a_table_shows_labels_as_text_and_in_full():
    shown = str(table(pd.DataFrame({"<i>": ["<u>", "x" * 200]})))
    assert "&lt;i&gt;" in shown and "&lt;u&gt;" in shown and "x" * 200 in shown


def test_dollar_signs_in_labels_are_not_mathematics():
    labels = [r"$\nonsense{$", "$ in, $ out", "年齢"]
    figure = new_figure()
    axes = figure.subplots()
    axes.barh(labels, [1, 20, 300])
    axes.set(title=labels[0], xscale="log")
    svg = svg_of(figure)
    assert all(f">{label}</text>" in svg for label in labels)
    assert not re.search(r"mathdefault[^>]*</text>", svg)


def test_a_figure_is_embedded_the_same_way_each_time():
    def drawn():
        figure = new_figure()
        figure.subplots().plot([1, 2])
        return svg_of(figure)

    assert drawn() == drawn()
