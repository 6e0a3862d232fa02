"""Verdicts for a study that adds examples until each contrast is decided."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ablate.analysis.stats.differences import Differences
from ablate.analysis.stats.fixed import tested
from ablate.analysis.stats.looks import plan_looks
from ablate.analysis.stats.sequential import Course, conclude, sides_of
from ablate.analysis.stats.types import Estimate, Indices, Judgement

GROWTH = 1.1
SHORTEST_ROUND = 10  # examples, since each round may load a model
LATEST_PEAK = 2500  # examples; in a larger file, most contrasts are decided by then all the same
_MOST_REMEMBERED = 50_000
_estimates: dict[bytes, Estimate] = {}  # by a hash of all that each was computed from


def judge_in_example_rounds(
    family: Sequence[Differences],
    ends: Indices,
    *,
    least: int,
    margin: float | None,
    alpha: float,
) -> list[Judgement]:
    """As `judge_in_rounds`, with groups for seeds. `ends` counts the examples up to each's end."""
    first = int(np.searchsorted(ends, least)) + 1
    peak = np.searchsorted(ends, min(max(LATEST_PEAK, 3 * least), ends[-1] / 3)) + 1
    growth = float(np.clip(1 + SHORTEST_ROUND / least, GROWTH, 1.5))
    looks = plan_looks(first, len(ends), growth=growth, peak=int(peak))
    counts = ends[np.array(looks.seeds) - 1]
    reached = np.searchsorted(counts, [own.values.shape[1] for own in family], side="right") - 1
    width = max(int(reached.max()), 0) + 1
    found = [
        [*_at_looks(own, counts[: max(last, 0) + 1].tolist(), int(ends[-1]), margin)]
        for own, last in zip(family, reached, strict=True)
    ]
    padded = [one for row in found for one in row + row[-1:] * (width - len(row))]
    flat, at_margin = tested(padded, margin, at_null=True)
    course = Course(*(column.reshape(-1, width) for column in vars(flat).values()))
    course = replace(course, p=looks.repeated_p(course.p))
    final = np.tile(counts[:width] == ends[-1], (len(family), 1))
    final[reached < 0] = False
    final[[not own.values.size for own in family]] = True
    sides = sides_of(looks, course, reached, at_margin.reshape(-1, width), margin, alpha)
    rows = conclude(looks, course, sides, final, reached, margin, alpha)
    judged = []
    for row, at_looks in zip(rows, found, strict=True):
        one = next((one for one in at_looks if one.units == row.n), at_looks[-1])
        wanted = row.seeds_wanted and int(ends[row.seeds_wanted - 1])
        judged.append(replace(row.over(one), seeds_wanted=wanted))
    return judged


def _at_looks(
    own: Differences, counts: list[int], most: int, margin: float | None
) -> Iterator[Estimate]:
    """Every round judges the earlier looks again, so their estimates are remembered."""
    if len(_estimates) > _MOST_REMEMBERED:
        _estimates.clear()
    digest = hashlib.sha256(repr((own.weights.tolist(), most, margin)).encode())
    for start, count in zip([0, *counts], counts, strict=False):
        added = own.scores[:, :, start:count]
        digest.update(repr((count, added.shape)).encode() + added.tobytes())
        digest.update(b"" if own.groups is None else own.groups[start:count].tobytes())
        key = digest.digest()
        yield _estimates.get(key) or _estimates.setdefault(key, _at_look(own, count, most, margin))


def _at_look(own: Differences, count: int, most: int, margin: float | None) -> Estimate:
    """Until the last look, a tie on every example only shows that flips are rare."""
    found = own.leading(count).estimate(margin)
    if found.error is None and not found.mean and found.unseen and found.units > 1 and count < most:
        return replace(found, error=found.unseen**0.5, df=found.units - 1, unseen=0.0)
    return found
