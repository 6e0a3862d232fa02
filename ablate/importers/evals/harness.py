"""The samples that lm-evaluation-harness writes with --log_samples."""

import json
import math
import re
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

from ablate.errors import listed
from ablate.importers.evals.log import Log, Sample, numbers

_NAME = re.compile(r"samples_(?P<task>.+)_(?P<date>\d{4}-\d\d-\d\dT[\d.-]+)")


def is_harness(row: dict[str, Any]) -> bool:
    return row.keys() >= {"doc_id", "doc", "filtered_resps"}


def read_harness(path: Path, rows: list[dict[str, Any]]) -> list[Log]:
    """The settings and each metric's total are in the results file beside it."""
    named = _NAME.fullmatch(path.stem)
    task, beside = (named["task"], f"results_{named['date']}.json") if named else ("", "")
    has_summary = (path.parent / beside).is_file()
    summary = json.loads((path.parent / beside).read_bytes()) if has_summary else {}
    scores: dict[str, dict[str, Any]] = defaultdict(dict)  # by metric and filter, and then by id
    for row in rows:
        for name in row.get("metrics") or numbers(row).keys() - {"doc_id", "target"}:
            scores[f"{name},{row.get('filter', 'none')}"][str(row["doc_id"])] = row[name]
    totals = summary.get("results", {}).get(task, {})
    means = {name: numbers(own) for name, own in scores.items() if _is_mean(own, totals.get(name))}
    samples = [
        Sample(
            id_,
            {name.removesuffix(",none"): own[id_] for name, own in means.items() if id_ in own},
            row["doc"] | {"target": row.get("target"), "output": _answer(row)},
            identity=row.get("doc_hash"),
        )
        for id_, row in {str(row["doc_id"]): row for row in rows}.items()
    ]
    higher = summary.get("higher_is_better", {}).get(task, {})
    others = listed(name.removesuffix(",none") for name in scores if name not in means)
    why = "not a mean over examples" if has_summary else "no results file shows it to be a mean"
    log = Log(
        path,
        "lm-evaluation-harness",
        task,
        _settings(summary, task),
        samples,
        goals={
            name.removesuffix(",none"): "maximize" if is_higher else "minimize"
            for name in means
            if (is_higher := higher.get(name.partition(",")[0])) is not None
        },
        notes=[f"Left out {others}: {why}."] * bool(others),
    )
    return [log]


def _is_mean(scores: dict[str, Any], total: object) -> bool:
    """What is logged as perplexity, say, is a log-likelihood."""
    values = [*numbers(scores).values()]
    if len(values) < len(scores):
        return False
    if isinstance(total, int | float):
        return math.isclose(fmean(values), total, rel_tol=1e-6, abs_tol=1e-9)
    return {*values} <= {0, 1}


def _answer(row: dict[str, Any]) -> Any:
    """The generated text, or else each choice's log-likelihood."""
    answers = [own[0] if isinstance(own, list) else own for own in row["resps"]]
    answers = [own[0] if isinstance(own, list) else own for own in answers]
    return answers[0] if len(answers) == 1 else answers


def _settings(summary: dict[str, Any], task: str) -> dict[str, Any]:
    config = summary.get("config", {})
    settings = {
        "model": summary.get("model_name"),
        "num_fewshot": summary.get("n-shot", {}).get(task),
        "system_instruction": summary.get("system_instruction"),
        "chat_template": bool(summary.get("chat_template")),
        "seed": config.get("fewshot_seed"),
    }
    for own in (config.get("model_args"), config.get("gen_kwargs")):
        if isinstance(own, str):
            own = dict(pair.partition("=")[::2] for pair in own.split(",") if pair)
        settings |= {k: v for k, v in (own or {}).items() if v != settings["model"]}
    return settings
