import numpy as np
import pandas as pd
import pytest

import lacunar
from lacunar.imputation import impute_table
from lacunar.prediction import fit_learner
from lacunar.strategies import Imputer, ImputerTraits
from lacunar.tables import Column, Table, Target, to_table

RNG = np.random.default_rng(0)


def pupils(rows=80):
    rng = np.random.default_rng(0)
    score = pd.Series(rng.normal(size=rows)).mask(np.arange(rows) % 4 == 0)
    return pd.DataFrame(
        {"score": score, "school": np.arange(rows) // 8, "w": rng.uniform(1, 2, rows)}
    ).assign(x=rng.normal(size=rows))


def watching(seen, **declared):
    class Watching(Imputer):
        name, traits = "watching", ImputerTraits(**declared)

        def fit(self, table, rng):
            seen.append(table)
            return self

        def fill(self, table, rng):
            return np.nan_to_num(table.values)

    return Watching()


@pytest.mark.parametrize("role", ["group", "time"])
def test_a_role_that_an_imputer_does_not_declare_is_refused_by_name(role):
    with pytest.raises(lacunar.SettingsError, match=f"'median' would ignore the {role}.*'school'"):
        lacunar.impute(pupils(), "median", **{role: "school"})


def test_a_declared_group_reaches_the_imputer_whole_even_among_encoded_columns():
    seen, frame = [], pupils().assign(sex=pd.Categorical(["f", "m", "x", "f"] * 20))
    done = lacunar.impute(frame, watching(seen, roles=["group"]), group="school")
    position = seen[0].position_of("group")
    assert seen[0].names[position] == "school" and seen[0].n_columns == 7
    assert seen[0].values[:, position].tolist() == frame["school"].tolist()
    assert done[0]["school"].equals(frame["school"])


@pytest.mark.parametrize("target", [None, "x"])
def test_the_target_is_known_by_its_role_and_not_by_its_place(target):
    seen = []
    lacunar.impute(pupils()[["x", "score", "w"]], watching(seen, draws=True), target=target)
    assert [c.name for c in seen[0].columns if c.role == "target"] == [target] * bool(target)


def test_a_cell_that_does_not_apply_is_never_filled():
    table = to_table(pupils())
    skipped = table.holes[:, 0] & (np.arange(80) < 40)
    table = Table(table.values, table.columns, inapplicable={"score": skipped})
    done = impute_table(table, "chained(m=1)", RNG)
    assert (done[0].holes[:, 0] == skipped).all()
    [again] = done.model.fill(table.take(np.arange(30, 50)), RNG)
    assert (again.holes[:, 0] == skipped[30:50]).all()


def test_limits_follow_their_rows_and_columns():
    limits = np.arange(8.0).reshape(4, 2)
    table = Table(np.eye(4)[:, :2], (Column("a"), Column("b")), limits={"b": limits})
    assert table.take(np.array([3, 0])).limits["b"].tolist() == [[6, 7], [0, 1]]
    assert (table.select([0]).roles, table.select([1]).roles) == (set(), {"limits"})
    with pytest.raises(lacunar.SettingsError, match="ignore the limits given for 'b'"):
        impute_table(table, "mean", RNG)


def test_a_learner_uses_weights_or_is_refused():
    table = to_table(pupils()[["x", "w"]], weight="w")
    target = Target(table.weights**4, Column("y"))
    stump = fit_learner("tree(max_depth=0)", table, target, RNG).predict(table)
    assert stump[0] == pytest.approx(np.average(target.values, weights=table.weights))
    with pytest.raises(lacunar.SettingsError, match="would ignore the weight"):
        fit_learner("KNeighborsRegressor", table, target, RNG)


@pytest.mark.parametrize(
    ("roles", "message"),
    [({"group": "score"}, "'score'.*hole"), ({"group": "w", "time": "w"}, "cannot be both")],
)
def test_a_column_that_cannot_have_a_role_is_refused(roles, message):
    with pytest.raises(lacunar.LacunarError, match=message):
        to_table(pupils(), **roles)


class TestIgnoredColumns:
    @pytest.fixture
    def read(self, tmp_path):
        pupils().assign(leak=np.arange(80.0) / 7).to_csv(tmp_path / "t.csv", index=False)
        return lacunar.read(tmp_path / "t.csv", ignore=["leak"])

    schools = pd.DataFrame({"school": range(10), "size": np.arange(10.0) ** 2})

    @pytest.mark.parametrize(
        "reshape",
        [
            lambda frame, other: frame.merge(other),
            lambda frame, other: pd.merge(frame, other, how="left"),
            lambda frame, other: frame.join(other.set_index("school"), on="school"),
            lambda frame, other: pd.concat([frame, other[["size"]]], axis=1),
            lambda frame, other: frame.query("x > 0").sort_values("x").reset_index(drop=True),
        ],
    )
    def test_they_stay_ignored(self, reshape, read):
        table = to_table(reshape(read, self.schools))
        assert [c.name for c in table.columns if c.kind == "identifier"] == ["leak"]

    def test_one_that_is_merged_in_from_the_right_is_pointed_out(self, read):
        with pytest.warns(lacunar.DataWarning, match="Ignored when read.*'leak'"):
            to_table(self.schools.merge(read))
