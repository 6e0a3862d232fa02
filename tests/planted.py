"""Studies with known effects, run in this process."""

import random
from dataclasses import replace

import ablate
from ablate.analysis.stats.types import FamilyValues
from ablate.analysis.stats.weights import Weights
from ablate.plan.plan import Plan
from ablate.run.inline import InlineCaller
from ablate.spec.load import load_spec
from ablate.store.trials import Lookup
from ablate.study.ledger import distinct_trials, gather

AWKWARD_NAMES = ["a_b & 50%", "[red]", "<script>", "x|y", "=SUM(A1)", "größe"]


def noisy(truth, noise=0.001, sign=1):
    """An entry function with noise that depends on the settings and the seed, not on key order."""

    def evaluate(cfg, seed):
        draw = random.Random(f"{seed} {sorted(cfg.items())}").gauss(0, noise)
        return sign * (truth(cfg) + draw)

    return evaluate


def spec_of(components, margin=0.01, goal="maximize", **fields):
    metric = {"name": "score", "goal": goal} | ({"margin": margin} if margin else {})
    return {"metric": metric, "components": components, "seeds": 6} | fields


def report_of(components, function, **fields):
    return ablate.run_inline(spec_of(components, **fields), function)


def completer(function):
    """Fills plans as the executor does, without a store."""

    def complete(plan):
        with InlineCaller(plan.spec, function) as caller:
            return gather(
                plan,
                lambda _, planned: {
                    trial.id: Lookup("ok", caller.call(trial)) for trial in distinct_trials(planned)
                },
            )

    return complete


def plan_of(components, **fields):
    return Plan(load_spec(spec_of(components, **fields), needs_entry=False))


def results_of(components, function, **fields):
    plan = plan_of(components, **fields)
    spec = plan.spec.model_dump(mode="json", include={"claims"}, exclude_unset=True)
    return replace(completer(function)(plan).results(), spec=spec)


def first_less_others(scores):
    """The family of contrasts between the first row and each of the others."""
    return FamilyValues.of(scores, Weights.of([{0: 1, row: -1} for row in range(1, len(scores))]))


def verdicts(report, dataset=None):
    return {c.name: c.verdict for c in report.components if c.dataset == dataset}


def readings(report, suggestive=False):
    return {(r.kind, *r.components) for r in report.readings if r.suggestive == suggestive}


def row(report, name, dataset=None):
    return next(v for v in report.variants if (v.name, v.dataset) == (name, dataset))


def warning_kinds(report):
    return {warning.kind for warning in report.warnings}
