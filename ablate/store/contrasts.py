"""Which questions a study's results can answer."""

from dataclasses import replace

from ablate.store.results import Results

_REMEMBERED_KINDS = ("full", "single", "support", "substitute", "level")


def ablated(results: Results) -> set[str]:
    """The components whose single has run to its end."""
    first_round = set(results.seeds[: results.least_seeds])
    unfinished = {
        run.variant
        for run in results.runs
        if run.status in ("missing", "left_out") and run.seed in first_round
    }
    measured = {run.variant for run in results.runs if run.status == "ok"} - unfinished
    singles = [row for row in results.variants if row.kind == "single" and row.name in measured]
    return {row.subject[0] for row in singles} if "full" in measured else set()


def without_extras(results: Results) -> Results:
    """Only the singles, substitutes and levels."""
    names = {row.name for row in results.variants if row.kind in _REMEMBERED_KINDS}
    return replace(
        results,
        variants=[row for row in results.variants if row.name in names],
        runs=[run for run in results.runs if run.variant in names and run.status != "left_out"],
        pairs=[],
        confirmation=None,
        other_scales=[],
        earlier=[],
    )
