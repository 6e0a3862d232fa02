"""The few metric names whose direction is beyond doubt."""

import re
from typing import Literal

Goal = Literal["maximize", "minimize"]

MAXIMIZED = ("accuracy", "acc", "f1", "precision", "recall", "auc", "auroc", "roc_auc", "r2")
MAXIMIZED_TEXT = ("bleu", "rouge", "exact_match", "ndcg", "mrr")
MINIMIZED = ("loss", "rmse", "mse", "mae", "perplexity", "error_rate", "wer")

_SPLIT = "(?:train|val|valid|validation|dev|eval|test)"
_NAME = re.compile(f"(?:{_SPLIT}[_/. -])?(.+?)(?:[_/. -](?:{_SPLIT}|micro|macro|weighted))?")


def known_goal(metric: str) -> Goal | None:
    """The goal of a listed name, which may carry a split or an average: `val_loss`, `f1_macro`."""
    match = _NAME.fullmatch(metric.strip().lower())
    core = match[1] if match else ""
    if core in MINIMIZED:
        return "minimize"
    return "maximize" if core in MAXIMIZED or core in MAXIMIZED_TEXT else None
