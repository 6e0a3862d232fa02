"""What people act on is the whole report and `check`, so noise must not get through either."""

import random

import pytest
from planted import results_of

from ablate.analysis.analyse import analyse
from ablate.analysis.claims import checks_on
from ablate.spec.model import Claim

NAMES, STUDIES = list("abcdef"), 200
SAY_NOTHING = {"inconclusive", "within_spread"}
LIMIT = 0.05 + 2 * (0.05 * 0.95 / STUDIES) ** 0.5


@pytest.fixture(scope="module")
def null_reports():
    rng = random.Random(0)
    function, fields = lambda cfg: rng.gauss(0, 1), {"margin": None, "seeds": 3}
    return [analyse(results_of(NAMES, function, **fields)) for _ in range(STUDIES)]


def test_findings(null_reports):
    spoke = [{reading.kind for reading in r.readings} - SAY_NOTHING for r in null_reports]
    assert sum(map(bool, spoke)) <= LIMIT * STUDIES
    assert sum(bool(report.suggested_pairs) for report in null_reports) <= LIMIT * STUDIES


@pytest.mark.parametrize("at_least", [None, 0.0001])
def test_claims_of_a_direction(null_reports, at_least):
    sides = ("helps", "hurts")
    claims = [Claim(component=n, verdict=side, at_least=at_least) for n in NAMES for side in sides]
    passed = [any(c.status == "holds" for c in checks_on(claims, r)) for r in null_reports]
    assert sum(passed) <= LIMIT * STUDIES


def test_claims_of_negligible_on_twenty_examples():
    """`a` is worth twice the margin, yet scores often tie."""
    rng, passed = random.Random(0), 0
    claim = Claim(component="a", verdict="negligible")
    for _ in range(STUDIES):
        results = results_of(
            ["a"],
            lambda cfg: sum(rng.random() < 0.97 + 0.02 * cfg["a"] for _ in range(20)) / 20,
            seeds=3,
        )
        passed += next(checks_on([claim], analyse(results))).status == "holds"
    assert passed <= LIMIT * STUDIES
