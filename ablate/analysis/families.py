"""One data set's named contrasts, each family judged together when it is first asked for."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from ablate.analysis.judge import judge
from ablate.analysis.measurements import (
    Measurements,
    Terms,
    difference,
    measurements_of,
    weighted,
)
from ablate.analysis.pooling import pooled
from ablate.analysis.stats.types import Judgement
from ablate.plan.design import Contrast
from ablate.plan.designs import known_families
from ablate.store.contrasts import contrasts_of
from ablate.store.results import Results


@dataclass(frozen=True)
class Judged:
    """A contrast in the metric's own direction, with the row of each of its variants."""

    contrast: Contrast[str]
    rows: list[int]
    terms: Terms
    judgement: Judgement


def families_of(results: Results) -> "list[Families]":
    contrasts = contrasts_of(results)
    return [Families(data, contrasts) for data in measurements_of(results)]


class Families:
    def __init__(self, data: Measurements, contrasts: list[Contrast[str]]) -> None:
        self.data = data
        self.contrasts = contrasts
        self._judged: dict[str, list[Judged]] = {}

    def __getitem__(self, family: str) -> list[Judged]:
        """Those of a family's contrasts whose variants this data set has."""
        if family not in self._judged:
            row = self.data.row
            own = [c for c in self.contrasts if c.family == family and row.keys() >= {*c.variants}]
            if family == "alternative":  # one that repeats another's trials is judged only there
                taken = {self.data.full, *(r for single in self["single"] for r in single.terms)}
                own = [c for r, c in {row[c.variants[1]]: c for c in own}.items() if r not in taken]
            self._judged[family] = self._judge(own, known_families()[family].steers_seeds)
        return self._judged[family]

    def _judge(self, family: list[Contrast[str]], steers_seeds: bool) -> list[Judged]:
        rows = [[self.data.row[name] for name in c.variants] for c in family]
        terms = [
            weighted(zip(r, c.weights, strict=True)) for r, c in zip(rows, family, strict=True)
        ]
        judgements = judge(self.data, terms, steers_seeds=steers_seeds)
        return list(map(Judged, family, rows, terms, judgements))

    @cached_property
    def singles(self) -> dict[str, Judged]:
        """By component: without it, minus with it."""
        return {single.contrast.subject[0]: single for single in self["single"]}

    @cached_property
    def pairs(self) -> dict[tuple[str, ...], Judged]:
        """Removing both, minus the sum of the singles."""
        return {pair.contrast.subject: pair for pair in self["pair"]}

    @cached_property
    def baseline(self) -> int | None:
        """The row with every component off."""
        count, variants = len(self.data.results.components), self.data.variants.values()
        return next((self.data.row[v.name] for v in variants if len(v.off or ()) == count), None)

    @cached_property
    def additions(self) -> dict[str, Judged]:
        """By component: it alone, minus the baseline."""
        return {} if self.baseline is None else {j.contrast.subject[0]: j for j in self["add_one"]}

    @cached_property
    def against_full(self) -> dict[int, Judged]:
        """By row: each variant minus full. Those that no family has judged form one more."""
        data, judged = self.data, self["together"] + self["alternative"] + self["single"]
        known = {j.rows[1]: j for j in judged if j.terms == difference(j.rows[1], data.full) != {}}
        rest = [
            Contrast("", (), (data.names[data.full], name))
            for row, name in enumerate(data.names)
            if row not in known and row != data.full
        ]
        return known | {j.rows[1]: j for j in self._judge(rest, steers_seeds=False)}

    def latest(self, judged: Judged) -> Judgement:
        """A verdict from the round that decided it, with figures from any data bought since."""
        decided = judged.judgement
        data, terms = self.data, judged.terms
        if data.examples:
            has_more = min(map(data.examples.count, terms), default=0) > decided.examples
        else:
            has_more = bool(data.results.least_seeds) and len(data.by_seed(terms)) > decided.n
        if not has_more:
            return decided
        (now,) = judge(data, [terms])
        figures = {name: getattr(now, name) for name in ("n", "examples", "mean", "interval", "p")}
        return replace(decided, **figures)


def seeds_wanted(results: Results) -> dict[tuple[str | None, str], int]:
    """How many seeds, or examples, the next round needs in all, by data set and variant."""
    wanted: dict[tuple[str | None, str], int] = {}
    steering = [name for name, family in known_families().items() if family.steers_seeds]
    for families in families_of(results):
        for judged in (judged for name in steering for judged in families[name]):
            for row in judged.terms if judged.judgement.seeds_wanted else ():
                key = families.data.dataset, families.data.names[row]
                wanted[key] = max(wanted.get(key, 0), judged.judgement.seeds_wanted)
    if overall := pooled(results):  # its seeds count only once every data set has them
        for ((_, name), count), dataset in product(seeds_wanted(overall).items(), results.datasets):
            wanted[dataset, name] = max(wanted.get((dataset, name), 0), count)
    return wanted
