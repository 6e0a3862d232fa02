"""How good are the settings that `tune` finds, and what do its verdicts mean? Replays real runs.

tuning.py TABLE.csv ...

A table has 0/1 columns for components, then the settings, the seed, and a validation and a test
metric, for full and its singles on a grid. Regret is how far the chosen setting's mean validation
score falls short of the variant's best, in standard deviations of one run.
"""

import argparse
import math
from pathlib import Path

import numpy as np
import pandas as pd

import ablate

rng = np.random.default_rng(0)


class Table:
    def __init__(self, path: Path) -> None:
        frame = pd.read_csv(path)
        *keys, _, validation, _ = frame.columns
        self.components = [key for key in keys if frame[key].isin([0, 1]).all()]
        self.over = {k: sorted(set(frame[k])) for k in keys if k not in self.components}
        frame[validation] = frame[validation].fillna(frame[validation].min())
        self.scores = {key: own.to_numpy() for key, own in frame.groupby(keys)[validation]}
        self.size = math.prod(map(len, self.over.values()))

    def runs_at(self, off, settings) -> np.ndarray:
        switches = (name not in off for name in self.components)
        return self.scores[(*switches, *(settings[key] for key in self.over))]

    def best(self, off) -> np.ndarray:
        switches = tuple(name not in off for name in self.components)
        own = (runs for key, runs in self.scores.items() if key[: len(switches)] == switches)
        return max(own, key=np.mean)

    def study(self, runs: int | None, *, all_alike: bool = False):
        """With `all_alike`, every variant draws from full's runs, so no component matters."""
        columns = {}

        def replay(cfg, seed):
            off = [name for name in self.components if not cfg[name]]
            own = self.runs_at([] if all_alike else off, cfg)
            column = columns.setdefault((seed, *off * all_alike), rng.integers(len(own)))
            return dict.fromkeys(["score", "validation"], float(own[column]))

        spec = {
            "components": self.components,
            "design": "leave_one_out",
            "seeds": 5 if all_alike else 1,
            "metric": {"name": "score", "goal": "maximize"},
            "tune": {"over": self.over, "by": {"name": "validation", "goal": "maximize"}},
        }
        spec["tune"]["runs"] = runs
        return ablate.run_inline(spec, replay).variants

    def regret(self, runs: int | None) -> float:
        rows = self.study(runs)
        gaps = [self.best(v.off).mean() - self.runs_at(v.off, v.tuned).mean() for v in rows]
        return np.mean(gaps) / np.median([self.best(v.off).std() for v in rows])

    def claims(self, runs: int) -> tuple[bool, bool]:
        """Whether a study claims any difference, and any that is false of the settings found."""
        full, *rest = self.study(runs, all_alike=True)
        reference = self.runs_at([], full.tuned).mean()
        claimed = [v for v in rest if v.verdict in ("better", "worse")]
        truths = [(self.runs_at([], v.tuned).mean() - reference) * v.delta > 0 for v in claimed]
        return bool(claimed), not all(truths)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--studies", type=int, default=100)
    options = parser.parse_args()
    for path in options.tables:
        table, studies = Table(path), range(options.studies)
        third, fifth = (math.ceil(table.size / share) for share in (3, 5))
        for runs in (None, third, fifth):
            regret = np.mean([table.regret(runs) for _ in studies])
            print(f"{path.stem}: regret {regret:.2f} in {runs or table.size} runs")
        some, false = np.mean([table.claims(third) for _ in studies], axis=0)
        print(f"{path.stem}: with no real effect, {some:.0%} claim one; {false:.0%} falsely")
