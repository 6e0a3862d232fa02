"""The metric names whose direction is beyond doubt."""

import re
from typing import Any, Literal

Goal = Literal["maximize", "minimize"]

MAXIMIZED = (
    *("accuracy", "acc", "f1", "precision", "recall", "auc", "auroc", "roc_auc", "pr_auc", "auprc"),
    *("average_precision", "map", "iou", "miou", "mcc", "psnr", "ssim", "r2"),
)
MAXIMIZED_TEXT = ("bleu", "rouge", "exact_match", "ndcg", "mrr")
MINIMIZED = ("loss", "rmse", "mse", "mae", "mape", "perplexity", "error_rate", "wer", "cer", "nll")

# Only words that can't turn a metric round may surround it. `neg_loss` and `acc_drop` stay unknown.
_QUALIFIER = (
    r"(?:train|val|valid|validation|dev|eval|test|best|final|micro|macro|weighted|balanced|mean"
    r"|top_?\d+|pct|percent)"
)
_UNIT = r"(?:[kmgcnuμ]?(?:pa|m|g|s|ev|w|wh|v|n|j|hz|l|mol|cal)|k|c|db|deg|px|usd|eur)"
_SPELLINGS = {
    "rouge": "rouge(?:_?l|_?lsum)?",
    **{error: f"{error}(?:_{_UNIT})*" for error in ("rmse", "mse", "mae")},
}


def _pattern(names: tuple[str, ...]) -> re.Pattern[str]:
    core = "|".join(_SPELLINGS.get(name, name) for name in names)
    cutoff = r"(?:(?:_at)?_?\d[\d_]*)?"  # mAP50, ndcg@10, recall_at_5
    return re.compile(f"(?:{_QUALIFIER}_)*(?:{core}){cutoff}(?:_score)?(?:_{_QUALIFIER})*")


def known_goal(metric: str) -> Goal | None:
    """The goal of a listed name, with its split, average, cut-off or unit: `test_RMSE_MPa`."""
    name = re.sub(r"[_/.:@%()\[\] -]+", "_", metric.casefold()).strip("_")
    if metric.lstrip().startswith("-"):
        return None
    if _pattern(MINIMIZED).fullmatch(name):
        return "minimize"
    return "maximize" if _pattern(MAXIMIZED + MAXIMIZED_TEXT).fullmatch(name) else None


def with_goal(fields: Any, key: str, harm: str) -> Any:
    """A metric's fields, with the goal that its name implies. `harm` is a wrong one's."""
    if not isinstance(fields, dict) or "goal" in fields or "name" not in fields:
        return fields
    if goal := known_goal(str(fields["name"])):
        return {**fields, "goal": goal}
    raise ValueError(
        f'"{fields["name"]}" needs a goal, since a wrong guess would {harm}. '
        f"Write {key}: {{name: {fields['name']}, goal: maximize}}, or minimize."
    )
