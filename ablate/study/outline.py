"""A plan as Results that have no runs yet."""

from dataclasses import replace

from ablate.plan.design import Variant
from ablate.plan.plan import Plan
from ablate.spec.patch import Patch, value_at
from ablate.store.contrasts import contrasts_of
from ablate.store.results import Hypothesis, Measure, Results, StoredComponent, StoredVariant

_MOST_CHANGES = 12


def outline_of(plan: Plan) -> Results:
    spec, metric = plan.spec, plan.spec.metric
    stated = {plan.structure.ordered(p.components): (p.expect, p.because) for p in spec.pairs}
    outline = Results(
        name=spec.name,
        metric=Measure(
            metric.name,
            metric.goal,
            metric.margin,
            metric.per_example,
            metric.diverged,
            metric.point,
        ),
        components=[_component(plan, name) for name in plan.structure.names],
        variants=[_variant(plan, variant) for variant in plan.variants],
        runs=[],
        seeds=list(plan.seeds),
        pairs=[Hypothesis((a, b), *stated.get((a, b), ())) for a, b in plan.structure.pairs],
        datasets=list(spec.datasets),
        scale=plan.scale,
        design=list(plan.design),
        test=spec.test,
        least_seeds=plan.least_seeds,
        least_examples=plan.least_examples,
        coarse_rounds=False,
        deterministic=spec.deterministic,
        secondary=spec.secondary,
        table=spec.table,
        reported=spec.reported,
        aggregate=spec.aggregate,
        spec_path=spec.relative_path,
    )
    return replace(outline, contrasts=contrasts_of(outline))


def _component(plan: Plan, name: str) -> StoredComponent:
    off, full = plan.components[name].off, plan.full_configs[plan.datasets[0]]
    amounts = _amount({key: value_at(full, key) for key in off}), _amount(off)
    return StoredComponent(
        name, plan.structure.ordered(plan.structure.prerequisites[name]), amounts
    )


def _variant(plan: Plan, variant: Variant) -> StoredVariant:
    other, changes = variant.alternative, plan.changes(variant)
    described = ", ".join(f"{c.key}: {c.before} → {c.after}" for c in changes[:_MOST_CHANGES])
    return StoredVariant(
        name=variant.name,
        kind=variant.kind,
        off=None if other else plan.structure.ordered(variant.off),
        subject=variant.subject,
        amount=_amount(other.patch) if other and other.kind == "level" else None,
        changes=described + (", ..." if len(changes) > _MOST_CHANGES else ""),
    )


def _amount(patch: Patch) -> float | None:
    """The finite number that a patch sets, if that is all that it does."""
    values = list(patch.values())
    is_number = len(values) == 1 and type(values[0]) in (int, float) and abs(values[0]) < 1e300
    return values[0] if is_number else None
