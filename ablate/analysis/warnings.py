"""Reasons to doubt a table."""

from collections import Counter
from collections.abc import Iterator

from ablate.analysis.measurements import Measurements
from ablate.analysis.report import ComponentResult, VariantResult
from ablate.analysis.stats.outliers import outlying_seeds
from ablate.errors import counted, listed, on
from ablate.store.results import Notice, Results, Run

_FEW_GROUPS = 10


def study_warnings(results: Results, trials: list[Run]) -> Iterator[Notice]:
    yield from results.notices
    for status in ("failed", "missing"):
        if runs := [run for run in trials if run.status == status]:
            words = f"{counted(len(runs), 'trial')} {status}: {_named(runs)}."
            yield Notice(f"{status}_trials", words)
    if runs := [run for run in trials if run.status == "diverged"]:
        score = results.metric.diverged
        treatment = (
            "They have no score; metric.diverged would give them one."
            if score is None
            else f"Each scores {score:g}."
        )
        words = f"{counted(len(runs), 'trial')} diverged: {_named(runs)}. {treatment}"
        yield Notice("diverged_trials", words)
    if runs := [run for run in trials if run.status == "ok" and run.not_finite]:
        names = listed({name: None for run in runs for name in run.not_finite})
        yield Notice(
            "not_finite", f"NaN or infinite, so without a mean: {names} in {_named(runs)}."
        )
    if runs := [run for run in trials if run.example_errors]:
        errors = sum((Counter(run.example_errors) for run in runs), Counter())
        causes = listed((f"{error} ({n:,})" for error, n in errors.most_common()), 3)
        words = "They have no score, and a verdict stands only if no score could overturn it."
        words = f"{counted(errors.total(), 'example')} failed in {_named(runs)}: {causes}. {words}"
        yield Notice("failed_examples", words)
    if runs := [run for run in trials if run.unanswered]:
        count = counted(sum(run.unanswered for run in runs), "example")
        yield Notice("unanswered", f"Not finished, with {count} yet to run: {_named(runs)}.")
    if runs := [run for run in trials if run.replaced]:
        endings = listed({ending: None for run in runs for ending in run.replaced}, 3)
        words = f"Run more than once: {_named(runs)}. The attempts not shown {endings}"
        yield Notice("replaced_attempts", words.rstrip(".") + ".")
    if runs := [run for run in trials if run.status == "left_out"]:
        names = listed({run.variant: None for run in runs})
        yield Notice("left_out", f"{counted(len(runs), 'trial')} left out on purpose, of {names}.")
    if results.lapsed:
        words = "The runs at the largest scale no longer hold, so ablate confirm must redo"
        yield Notice("lapsed", f"{words} {listed(results.lapsed)}.")
    if results.metric.at == f"at the best {results.metric.name}":
        words = (
            f"Each trial's best {results.metric.name} was chosen on {results.metric.name} itself, "
            "which flatters noisier and longer runs. To choose on other data, set at: {best: NAME}."
        )
        yield Notice("best_on_itself", words)
    if results.test == "two_std":
        words = (
            "The 2·std rule has no error control: at three seeds it often claims a false effect."
        )
        yield Notice("no_error_control", words)
    if changes := criteria_changes(results):
        yield Notice("criteria_changed", f"Changed after results existed: {'; '.join(changes)}.")


def _named(runs: list[Run]) -> str:
    seeds: dict[str, list[int | str]] = {}
    for run in runs:
        seeds.setdefault(run.variant + on(run.dataset), []).append(run.seed)
    return listed(f"{label} (seed {listed(own, 5)})" for label, own in seeds.items())


def criteria_changes(results: Results) -> list[str]:
    """How the drop criteria differ from those recorded when the first trial ran."""
    first, metric = results.criteria, results.metric
    if first is None:
        return []
    compared = [
        ("the metric", first.metric, metric.name),
        ("the point of the curve", first.at or "the last", metric.at or "the last"),
        ("the goal", first.goal, metric.goal),
        ("the margin", first.margin, metric.margin),
    ]
    expected = {"+".join(sorted(p.components)): p.expect for p in results.pairs if p.expect}
    compared += [
        (f"the hypothesis on {pair}", first.hypotheses.get(pair), expected.get(pair))
        for pair in first.hypotheses | expected
    ]
    return [
        f"{what} was {then or 'not set'} and is now {now or 'not set'}"
        for what, then, now in compared
        if then != now
    ]


def dataset_warnings(
    data: Measurements, variants: list[VariantResult], components: list[ComponentResult]
) -> Iterator[Notice]:
    where = on(data.dataset)
    if names := [v.name for v in variants if 0 < v.n < v.tried]:
        words = "A variant that lost more runs than another can only be shown to be worse."
        words = f"The seeds that survived in {listed(names)}{where} are a biased sample. {words}"
        yield Notice("survivors", words)
    wired = {(c.name,) for c in components if c.interacts_with}  # as their pairs show
    alike = [v for v in variants if v.verdict == "identical" and not v.same_as]
    inert = [v.name for v in alike if v.subject not in wired and (v.kind != "add_one" or not wired)]
    if inert:
        words = "The component is inert, or isn't wired up."
        unit = "example" if data.examples else "seed"
        yield Notice("identical", f"Equal to full on every {unit}{where}: {listed(inert)}. {words}")
    if data.examples:
        groups = data.examples.group_count
        if groups is not None and groups < _FEW_GROUPS:
            words = (
                f"The examples{where} form only {counted(groups, 'group')}: intervals are rough."
            )
            yield Notice("few_groups", words)
    elif not data.is_exact and max(data.counts) == 1:
        words = f"One run of each variant{where} gives Δs, but no estimate of their noise."
        yield Notice("one_seed", words)
    if max(data.counts) > 1 and not any(data.stds):
        words = "Pass the seed on to what is random, or declare deterministic: true."
        yield Notice("seeds_change_nothing", f"The seed changes nothing{where}. {words}")
    if not data.results.paired:
        if max(data.counts) > 1:
            words = (
                f"The runs{where} share no seed ids, so the analysis is unpaired (Welch's test)."
            )
            yield Notice("unpaired", words)
    elif outliers := outlying_seeds(data.scores):
        names = [
            f"{data.names[row]} on seed {data.seeds[column]} ({data.scores[row, column]:.4g})"
            for row, column in outliers
        ]
        words = "They are included. A run that diverges now and then needs many more seeds."
        yield Notice("outlying_seed", f"Far from the other seeds{where}: {listed(names)}. {words}")
