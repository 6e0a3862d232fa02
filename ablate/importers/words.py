"""What columns and keys are usually called."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

from ablate.spec.goals import Goal, known_goal


def among(text: str) -> set[str]:
    return set(text.split())


VARIANT = among("variant variants variant_name ablation ablation_name")
LABEL = among(
    "method model config configuration condition label group experiment arm setting setup system "
    "approach treatment algorithm method_name model_name config_name experiment_name exp_name"
)
RUN_NAME = among("name run_name runname run display_name")
SEED = among("seed seeds random_seed random_state rng_seed seed_id")
FOLD = among("fold cv_fold")
COUNTER = among("id run run_id trial trial_id rep repeat repetition replicate")
DATASET = among("dataset data_set dataset_name benchmark corpus task")
STATE = among("state status")
METRIC_NAME = among("metric metric_name measure")
VALUE = among("value values score scores result metric_value per_seed")
STEP = among("step steps global_step epoch iteration iter checkpoint")
SPREAD = among("std stdev stddev sd sem stderr ci pval pvalue")
SUMMARY = SPREAD | among("mean avg average median se var min max total n count")
ROLES = VARIANT | LABEL | RUN_NAME | SEED | FOLD | DATASET | STATE | METRIC_NAME
SETTING = among(
    "lr batch bs epoch epochs step steps iteration iter size dim layers layer units filters heads "
    "depth width num n decay dropout momentum warmup weight alpha beta gamma lambda temperature "
    "strides learning patience threshold smoothing coef seed fold"
)
BOOKKEEPING = among(
    "id uuid index idx order created updated date timestamp start end user notes wandb "
    "tags sweep gpu rank pid host hostname version commit path uri url source converged stopped"
)
_METRIC = among(
    "accuracy acc f1 precision recall auc auroc auprc r2 bleu rouge em match ndcg mrr loss rmse "
    "mse mae mape perplexity ppl error err wer cer score map iou miou dice psnr ssim fid reward "
    "return mcc nll ece top1 top5 spearman pearson"
)
RUNTIME = re.compile(
    r"(?:(?:fit|train|training|wall|total|run|elapsed)_?)?"
    r"(?:seconds|secs|time|runtime|duration|elapsed)(?:_(?:s|sec|secs|seconds))?"
)
CONFIGURED = re.compile(r"(?:data\.)?(?:params|config|hparams|args)[.:]", re.I)
_SECTION = re.compile(rf"^(?:{CONFIGURED.pattern}|(?:data\.)?(?:tags|metrics|summary)[.:])", re.I)
_NUMBERED = re.compile(r"(?:(?:(.+)_)??(seed|s|fold|run|trial|rep)_?|(?=\d+$))(\d+)(?:_(.+))?")


def bare(name: str) -> str:
    """Without the section that a tracker puts in front: `params.lr` is `lr`."""
    return _SECTION.sub("", name) or name


def folded(cell: str) -> str:
    """One spelling for a typed value, whatever its case, spacing or final full stop."""
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).rstrip(".")


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """One spelling for `Run Name`, `run-name` and `params.run_name`."""
    return re.sub(r"[\W_]+", "_", folded(bare(name))).strip("_") or name


def is_among(name: str, words: set[str]) -> bool:
    """Whether the name is one of the words, perhaps nested as in `trainer.seed`."""
    return key(name) in words or key(re.split(r"[./]", name)[-1]) in words


def mentions(name: str, words: set[str]) -> bool:
    return not words.isdisjoint(key(name).split("_"))


def is_statistic(label: str) -> bool:
    """Such as `Std. Dev.`, `Mean (4 seeds)` or the percentile `25%`."""
    return label.endswith("%") or mentions(label, SUMMARY - {"n"}) or key(label) == "n"


def are_statistics(labels: Collection[str]) -> bool:
    """Whether they are all that, with a mean and a spread among them."""
    keys = {key(label.partition("(")[0]) for label in labels}
    has_both = keys & {"mean", "avg", "average"} and any(mentions(n, SPREAD) for n in keys)
    return bool(has_both) and all(map(is_statistic, labels))


def goal_of(name: str) -> Goal | None:
    return known_goal(bare(name).removeprefix("epoch/"))


def is_metric(name: str) -> bool:
    if CONFIGURED.match(name) or mentions(name, SPREAD | BOOKKEEPING | {"weight", "coef"}):
        return False
    return key(name) in VALUE or mentions(name.rpartition("/")[2], _METRIC) or bool(goal_of(name))


def is_clerical(name: str) -> bool:
    """About the run and not the method. `gpu` is, but `low_rank` and `warm_start` are not."""
    is_outcome = mentions(name, among("converged stopped correct success failed passed wandb"))
    return is_outcome or is_among(name, BOOKKEEPING | STATE) or bool(RUNTIME.fullmatch(key(name)))


def numbered(name: str) -> tuple[str, str, str] | None:
    """The unit, the id and the metric in a name such as `acc_seed3`, `fold 1` or `42`."""
    if name.endswith("%") or not (match := _NUMBERED.fullmatch(key(name)[:200])):
        return None
    before, unit, number, after = match.groups()
    unit = {None: "seed", "s": "seed", "trial": "run", "rep": "run"}.get(unit, unit)
    return unit, number, "_".join(filter(None, (before, after)))
