"""Linear, logistic and Poisson models from a formula, with the same terms on every table."""

import itertools
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula
from formulaic.errors import FormulaicError
from scipy import linalg

from lacunar.arrays import Floats
from lacunar.errors import DataError, SettingsError, listing, unknown, warn
from lacunar.pooling.analyses import Estimates

FAMILIES = ("linear", "logistic", "poisson")
_CELLS_STACKED = 500_000


def require_plain_formula(text: str) -> None:
    """Refuse a formula that would run code. Files that are only data must pass this.

    Parameters
    ----------
    text : str
        The formula.
    """
    if expressions := _expressions(_parse(text)):
        raise SettingsError(
            f"The formula may hold only column names and the operators + - : * here, "
            f"not the expression {expressions[0]!r}. Add it to the table as a column."
        )


def _expressions(formula: Any) -> list[str]:
    factors = [factor for term in (*formula.lhs, *formula.rhs) for factor in term.factors]
    return [factor.expr for factor in factors if factor.eval_method.value == "python"]


class FormulaModel:
    """Fits one model to table after table. The first fixes levels, knots and centring.

    Parameters
    ----------
    formula : str
        Such as "y ~ x + z".
    family : {"linear", "logistic", "poisson"}, optional
        By default logistic for a response of two labels, and otherwise linear.
    """

    def __init__(self, formula: str, family: str | None = None) -> None:
        if family is not None and family not in FAMILIES:
            raise unknown("family", family, FAMILIES)
        self._text, self._family = formula, family
        self._formula = _parse(formula)
        self._spec: Any = None
        self._columns: Iterable[object] = ()

    def __call__(self, frame: pd.DataFrame) -> Estimates:
        return self.fit_each([frame])[0]

    def fit_each(self, frames: Iterable[pd.DataFrame]) -> list[Estimates]:
        """Fit the completions of one table.

        Parameters
        ----------
        frames : Iterable[DataFrame]
            They have the same columns.
        """
        remaining, fits = iter(frames), []
        for first in remaining:
            self._columns = first.columns
            # Building a design has a fixed cost that small tables can share, unless an
            # expression such as `center(x)` would then look across them.
            room = 0 if _expressions(self._formula) else _CELLS_STACKED // max(first.size, 1)
            batch = [first, *itertools.islice(remaining, room)]
            stacked = _modelled(pd.concat(batch), self._text)
            if len(batch) == 1 or (_alike(batch) and not stacked.isna().to_numpy().any()):
                fits += self._fit_parts(stacked, len(batch))
            else:
                fits += map(self, batch)
        return fits

    def _fit_parts(self, frame: pd.DataFrame, n_parts: int) -> list[Estimates]:
        response, design = self._matrices(frame)
        terms = tuple(map(str, design.model_spec.column_names))
        labelled = [
            kind.value == "categorical" for kind, _ in response.model_spec.encoder_state.values()
        ]
        family = self._family or ("logistic" if any(labelled) else "linear")
        if response.shape[1] != 1 + any(labelled):
            raise DataError(f"The response of {self._text!r} must be one number or two labels.")
        if len(design) < len(frame):
            warn(f"{len(frame) - len(design):,} rows still have holes and are left out.")
        outcomes = np.split(np.asarray(response, dtype=np.float64)[:, -1], n_parts)
        designs = np.split(np.asarray(design, dtype=np.float64), n_parts)
        return [_fit(family, y, x, terms) for y, x in zip(outcomes, designs, strict=True)]

    def _matrices(self, frame: pd.DataFrame) -> Any:
        if self._spec is not None:
            return self._spec.get_model_matrix(frame)
        try:
            matrices = self._formula.get_model_matrix(frame, output="numpy", context={})
        except (FormulaicError, ValueError, TypeError) as error:
            raise SettingsError(
                f"Cannot use the formula {self._text!r}: {str(error).splitlines()[0]} The columns "
                f"are {listing(self._columns)}; put odd names in `backticks`."
            ) from error
        self._spec = matrices.model_spec
        return matrices


def _alike(frames: list[pd.DataFrame]) -> bool:
    return len({(len(frame), *frame.columns, *frame.dtypes) for frame in frames}) == 1


def _parse(text: str) -> Any:
    try:
        formula = Formula(text)
    except (FormulaicError, SyntaxError) as error:
        raise SettingsError(
            f"Cannot read the formula {text!r}: {str(error).splitlines()[0]}"
        ) from error
    if not hasattr(formula, "lhs") or isinstance(formula.rhs, tuple):
        raise SettingsError(f"The formula {text!r} needs the form 'y ~ a + b'.")
    return formula


def _modelled(frame: pd.DataFrame, formula: str) -> pd.DataFrame:
    """The columns that the formula may mention, as floats and categories that all occur."""
    everything = "." in formula.replace("+", " ").replace("~", " ").replace("-", " ").split()
    columns: dict[str, Any] = {}
    for j, label in enumerate(frame.columns):
        if everything or str(label) in formula:
            series = frame.iloc[:, j]
            series = series.infer_objects() if series.dtype == object else series
            if isinstance(series.dtype, pd.CategoricalDtype):
                series = series.cat.remove_unused_categories()
            elif series.dtype.kind in "Mm":
                dated = series.dtype.kind == "M"
                elapsed: Any = series - pd.Timestamp(0, tz=series.dt.tz) if dated else series
                series = elapsed / pd.Timedelta(days=1)
            elif series.dtype.kind not in "iuf":
                series = series.astype("category")
            elif not isinstance(series.dtype, np.dtype):
                series = series.astype(np.float64)
            columns[str(label)] = series.array
    return pd.DataFrame(columns, index=pd.RangeIndex(len(frame)))


def _fit(family: str, outcome: Floats, design: Floats, terms: tuple[str, ...]) -> Estimates:
    from statsmodels.discrete.discrete_model import Logit, Poisson
    from statsmodels.regression.linear_model import OLS

    if len(outcome) <= len(terms):
        raise DataError(f"{len(outcome)} rows cannot estimate {len(terms)} terms. Use fewer terms.")
    if not (np.isfinite(design).all() and np.isfinite(outcome).all()):
        raise DataError("The formula gives infinite values, as the log of zero does. Change it.")
    # An orthonormal design keeps the fit accurate on any scale, and shows collinear terms.
    basis, factor = linalg.qr(design, mode="economic", check_finite=False)
    aliased = np.abs(np.diag(factor)) <= 1e-13 * np.sqrt(len(design)) * np.linalg.norm(
        design, axis=0
    )
    if aliased.any():
        names = [term for term, lost in zip(terms, aliased, strict=True) if lost]
        raise DataError(f"These terms are determined by earlier ones: {listing(names)}. Drop them.")
    root = np.sqrt(len(design))
    if family == "linear":
        fit = OLS(outcome, basis * root, hasconst=False).fit(method="qr")
    else:
        model = Logit if family == "logistic" else Poisson
        outcome = _checked_outcome(family, outcome)
        start = 4 * outcome - 2 if family == "logistic" else np.log(outcome + 0.5)
        with warnings.catch_warnings(action="ignore"):  # Convergence is checked below.
            problem = model(outcome, basis * root, hasconst=False, check_rank=False)
            try:
                fit = problem.fit(basis.T @ start / root, disp=False, maxiter=50)
            except np.linalg.LinAlgError:
                fit = None
        if fit is None or not fit.mle_retvals["converged"] or not np.isfinite(fit.params).all():
            raise DataError(
                f"The {family} model does not converge: some terms predict the response "
                "perfectly, as a level with only one outcome does. Merge levels or drop terms."
            )
    back = linalg.solve_triangular(factor, root * np.eye(len(terms)))
    covariance = back @ fit.cov_params() @ back.T
    return Estimates(terms, back @ fit.params, covariance, len(outcome) - len(terms))


def _checked_outcome(family: str, outcome: Floats) -> Floats:
    if family == "poisson":
        if (outcome < 0).any():
            raise DataError("A Poisson response cannot be negative. Use the 'chained' imputer.")
        return outcome
    if len(values := np.unique(outcome)) != 2:
        raise DataError(f"A logistic response needs two values, and this has {len(values):,}.")
    return np.asarray(outcome == values[1], dtype=np.float64)
