"""A study's data as the workers get it, and the trials that are cut from it."""

import functools
import heapq
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import attrs
import numpy as np

from lacunar.amputation import Amputation
from lacunar.arrays import Bools, Ints
from lacunar.errors import DataError
from lacunar.seeding import draw_seed, generator
from lacunar.strategies import Sample, Trial
from lacunar.tables import Table, Target

Scheme = Literal["all", "folds", "test"]


@attrs.frozen(eq=False)
class Rows:
    """A table and its target. The last `n_test` rows are a test set."""

    table: Table
    target: Target | None = None
    n_test: int = 0
    groups: Ints | None = None

    @property
    def n_train(self) -> int:
        return self.table.n_rows - self.n_test


@attrs.frozen(eq=False)
class Source:
    name: str
    first: Rows
    """The rows themselves, or one example from the generator."""
    generate: Callable[[int], Rows] | None = None
    files: tuple[Path, ...] = ()

    def rows(self, seed: int, repeat: int) -> Rows:
        if self.generate is None:
            return self.first
        return self.generate(draw_seed(generator(seed, "data", repeat)))


@attrs.frozen
class Design:
    """How trials are made. Rows and folds are the same at every rate, so rates are paired too."""

    source: Source
    amputation: Amputation | None
    scheme: Scheme
    folds: int
    stratify: bool
    ampute_test: bool
    seed: int


class Trials:
    """Makes trials, and remembers the last few, since every strategy asks for the same ones."""

    def __init__(self) -> None:
        self._rows = functools.lru_cache(1)(Source.rows)
        self._repeat = functools.lru_cache(2)(self._repeat_of)
        self.make = functools.lru_cache(2)(self._make)

    def _make(self, design: Design, repeat: int, fold: int) -> Trial:
        sample, folds = self._repeat(design, repeat)
        data, held_out = sample, None
        if folds is not None:
            assert sample.target
            data, held_out = sample.take(folds != fold), sample
            if not design.ampute_test:
                held_out = Sample(sample.before, sample.before, sample.target)
            held_out = held_out.take((folds == fold) & sample.target.known)
        return Trial(data, held_out, design.amputation, design.seed, repeat, fold)

    def _repeat_of(self, design: Design, repeat: int) -> tuple[Sample, Ints | None]:
        """The rows with their holes, and each row's fold: -1 if it is never held out."""
        rows = self._rows(design.source, design.seed, repeat)
        sample = Sample(rows.table, rows.table, rows.target)
        is_train = np.arange(rows.table.n_rows) < rows.n_train
        if design.scheme == "all":
            return _with_holes(sample.take(is_train), design, repeat), None
        if design.scheme == "folds":
            folds = deal(
                rows, design.folds, design.stratify, generator(design.seed, "folds", repeat)
            )
            return _with_holes(sample, design, repeat), folds
        spared = None if design.ampute_test else ~is_train
        return _with_holes(sample, design, repeat, spared), -is_train.astype(np.int64)


def _with_holes(sample: Sample, design: Design, repeat: int, spared: Bools | None = None) -> Sample:
    amputation, target = design.amputation, sample.target
    if amputation is None:
        return sample
    if spared is not None:
        values = sample.table.values.copy(order="F")
        values[~spared] = _with_holes(sample.take(~spared), design, repeat).table.values
        return attrs.evolve(sample, table=sample.table.with_values(values))
    # Holes that follow a held-out row's target give it away, so that must be asked for by name.
    named = target and target.column.name in amputation.drivers + amputation.columns
    if design.scheme != "all" and design.ampute_test and not named:
        target = None
    rng = generator(design.seed, "holes", repeat)
    return attrs.evolve(sample, table=amputation.apply(sample.table, rng, target))


def deal(rows: Rows, n_folds: int, stratify: bool, rng: np.random.Generator) -> Ints:
    """Each row's fold. A row without a target is only ever trained on, unless it is in a group."""
    assert rows.target
    known = rows.target.known
    if rows.groups is not None:
        sizes = np.bincount(rows.groups, weights=known)
        return _deal_groups(sizes, n_folds, rng)[rows.groups]
    order = rng.permutation(np.flatnonzero(known))
    _require(len(order), "rows with a target", n_folds)
    if stratify and rows.target.is_classes:
        order = order[np.argsort(rows.target.values[order], kind="stable")]
    folds = np.full(len(known), -1)
    folds[order] = np.arange(len(order)) % n_folds
    return folds


def _deal_groups(sizes: np.ndarray, n_folds: int, rng: np.random.Generator) -> Ints:
    """In random order, each group joins the fold that is smallest so far."""
    order = rng.permutation(np.flatnonzero(sizes))
    _require(len(order), "groups with a target", n_folds)
    folds, loads = np.full(len(sizes), -1), [(0.0, fold) for fold in range(n_folds)]
    for group in order:
        load, folds[group] = loads[0]
        heapq.heapreplace(loads, (load + sizes[group], loads[0][1]))
    return folds


def _require(count: int, what: str, n_folds: int) -> None:
    if count < n_folds:
        raise DataError(f"There are {count} {what}, too few for {n_folds} folds. Use fewer folds.")
