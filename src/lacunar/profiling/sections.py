"""A profile in words and small tables, the same for a terminal, a notebook and a page."""

from collections.abc import Iterable, Sequence

import attrs
import numpy as np
import pandas as pd

from lacunar.profiling.findings import Findings
from lacunar.report import text

COLUMNS, PATTERNS, TOGETHER = "Holes by column", "Patterns", "Holes that come together"
_MAX_NAMES, _MAX_ROW_GROUPS, _CLOSE = 8, 8, 0.5
_MAX_LISTED = 15
_LEVEL = 0.05
_CODES = " But some values look like codes for holes: see the notes."
_CAVEAT = (
    "The data cannot tell missing at random (MAR) from missing not at random (MNAR): whether a "
    "hole depends on its own unseen value can only be judged from how the data were gathered."
)


@attrs.frozen(eq=False)
class Section:
    title: str
    sentences: Sequence[str] = ()
    table: pd.DataFrame | None = None
    """Cells of text. The first `n_words` columns hold words, and the rest numbers."""
    n_words: int = 1
    n_hidden: int = 0
    command: str = ""


def sections(profile: Findings, n_lines: int) -> list[Section]:
    """The whole profile, with tables of at most `n_lines` lines."""
    parts = [Section("", [_summary(profile)])]
    if profile.rows.any():
        parts += [_columns(profile, 2 * n_lines), _rows(profile)]
        parts += [_patterns(profile, min(n_lines, _MAX_LISTED)), *_together(profile, n_lines)]
        parts += [_little(profile), _predictors(profile, n_lines)]
        parts.append(Section("What it means", [verdict(profile)]))
    if profile.notes:
        parts.append(Section("Notes", profile.notes))
    return [*parts, Section("Run next", command=profile.next_step)]


def as_text(parts: Iterable[Section]) -> str:
    return text.paragraphs(map(_lines, parts))


def _lines(section: Section) -> list[str]:
    indent, lines = (2, [section.title]) if section.title else (0, [])
    lines += [line for sentence in section.sentences for line in text.wrap(sentence, indent)]
    if section.table is not None:
        lines += text.table(section.table, range(section.n_words), indent=indent)
    more = [f"and {section.n_hidden:,} more"] * bool(section.n_hidden)
    return lines + [" " * indent + line for line in (*more, section.command) if line]


def verdict(profile: Findings) -> str:
    if not profile.rows.any():
        return f"No cell is empty.{_CODES}" if profile.suspects_codes else "There are no holes."
    if len(profile.predictors):
        return (
            "The holes depend on observed values, so they are not missing completely at random "
            f"(MCAR), and dropping incomplete rows can bias results. {_CAVEAT}"
        )
    if profile.little and profile.little.p_value < _LEVEL:
        return (
            "Little's test speaks against missing completely at random (MCAR), though no single "
            f"column predicts the holes. Skewed columns and rare values can mislead it. {_CAVEAT}"
        )
    return (
        "Nothing here speaks against missing completely at random (MCAR), which does not prove "
        f"it. {_CAVEAT}"
    )


def _summary(profile: Findings) -> str:
    n_rows, n_columns, n_holes = len(profile.rows), len(profile.columns), int(profile.rows.sum())
    shape = f"{_counted(n_rows, 'row')} by {_counted(n_columns, 'column')}"
    if not n_holes:
        empty = f"no empty cell.{_CODES}" if profile.suspects_codes else "no holes."
        return f"{shape}, with {empty}"
    n_complete = int((profile.rows == 0).sum())
    return (
        f"{shape}, with {_counted(n_holes, 'hole')} ({_percent(n_holes / n_rows / n_columns)} of "
        f"the cells). Complete rows: {n_complete:,} ({_percent(n_complete / n_rows)})."
    )


def _columns(profile: Findings, n_lines: int) -> Section:
    columns = profile.columns.sort_values("holes", ascending=False, kind="stable").reset_index()
    sentences = []
    if len(empty := columns["column"][columns["share"] == 1]):
        sentences.append(f"Empty: {_names(empty)}.")
    shown = _formatted(columns.head(n_lines))
    return Section(COLUMNS, sentences, shown, 2, len(columns) - len(shown))


def _rows(profile: Findings) -> Section:
    counts = np.bincount(profile.rows)
    step = -(-(len(counts) - 1) // _MAX_ROW_GROUPS)
    lows = np.array([0, *range(1, len(counts), step)])
    highs = np.append(lows[1:], len(counts)) - 1
    labels = [f"{a} to {b}" if a < b else f"{a}" for a, b in zip(lows, highs, strict=True)]
    rows = np.add.reduceat(counts, lows)
    table = pd.DataFrame({"holes in the row": labels, "rows": rows, "share": rows / rows.sum()})
    return Section("Holes by row", (), _formatted(table[rows > 0]))


def _patterns(profile: Findings, n_lines: int) -> Section:
    sentence = f"{_counted(profile.n_patterns, 'pattern')}, not monotone."
    if profile.monotone_order is not None:
        order = profile.columns.loc[list(profile.monotone_order)].query("holes > 0").index
        sentence = (
            f"{_counted(profile.n_patterns, 'pattern')}, monotone: in the order {_names(order)}, "
            "a hole is followed only by holes."
        )
    shown = profile.patterns.head(n_lines).rename(columns={"holes": "holes in"})
    shown["holes in"] = [_names(names) or "(no column)" for names in shown["holes in"]]
    return Section(PATTERNS, [sentence], _formatted(shown), 1, profile.n_patterns - len(shown))


def _together(profile: Findings, n_lines: int) -> list[Section]:
    names, correlations = profile.co_missingness.index, profile.co_missingness.to_numpy()
    if len(names) < 2:
        return []
    sentences = ["Pairs of columns that are never observed together: none."]
    if apart := profile.never_together:
        pairs = _names([f"{a} and {b}" for a, b in apart], "; ")
        sentences = [f"Never observed together, so their link rests on assumption: {pairs}."]
    first, second = np.nonzero(np.triu(correlations >= _CLOSE, 1))
    close = correlations[first, second]
    order = np.argsort(-close, kind="stable")[: min(n_lines, _MAX_LISTED)]
    table = {"holes in": names[first[order]], "and in": names[second[order]]}
    shown = _formatted(pd.DataFrame(table | {"correlation": close[order]}))
    return [Section(TOGETHER, sentences, shown if len(shown) else None, 2, len(close) - len(shown))]


def _little(profile: Findings) -> Section:
    title, test = "Little's test of MCAR", profile.little
    if test is None:
        needs = "two numeric, ordered or two-level columns that vary, and two patterns among them"
        return Section(title, [f"Not possible here. It needs {needs}."])
    p_value = "p < 1e-300" if test.p_value < 1e-300 else f"p = {test.p_value:.3g}"
    sentence = f"Chi-squared {test.statistic:,.1f} on {test.df:,} df, {p_value}."
    if len(test.columns) < len(profile.columns):
        sentence += f" It used {len(test.columns):,} of the {len(profile.columns):,} columns."
    if not test.all_patterns:
        sentence += f" It used the {test.n_patterns:,} commonest patterns ({test.n_rows:,} rows)."
    if test.n_patterns > test.n_rows / 2:
        sentence += " With so few rows to a pattern, it has little power."
    if not test.converged:
        sentence += " EM had not settled, so the figures are rough."
    return Section(title, [sentence])


def _predictors(profile: Findings, n_lines: int) -> Section:
    found = profile.predictors
    sentence = (
        f"Found {len(found):,} among {_counted(len(profile.tests), 'pair')} of columns, at a false "
        f"discovery rate of {100 * profile.fdr:g}%."
    )
    # Each column's clearest predictor comes before any column's second.
    turns = found.groupby("column").cumcount().to_numpy()
    shown = found.iloc[np.sort(np.argsort(turns, kind="stable")[:n_lines])]
    table = {
        "holes in": shown["column"],
        "are commoner when": [f"{a} is {b}" for a, b in shown[["predictor", "when"]].to_numpy()],
        "then": shown["share_then"].map(_percent),
        "otherwise": shown["share_otherwise"].map(_percent),
        "q-value": ["<1e-300" if q < 1e-300 else f"{q:.2g}" for q in shown["q_value"]],
    }
    cells = pd.DataFrame(table) if len(shown) else None
    return Section("What predicts the holes", [sentence], cells, 2, len(found) - len(shown))


def _formatted(table: pd.DataFrame) -> pd.DataFrame:
    count = "{:,}".format
    forms = {"share": _percent, "holes": count, "rows": count, "correlation": "{:.2f}".format}
    return table.assign(**{name: table[name].map(forms[name]) for name in forms if name in table})


def _percent(share: float) -> str:
    """A share that is not quite nothing, or not quite all, never looks so."""
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _names(names: Iterable[str], between: str = ", ") -> str:
    names = list(names)
    more = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
    return between.join(names[:_MAX_NAMES]) + more
