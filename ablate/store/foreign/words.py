"""What columns and keys are usually called."""

import re
import unicodedata
from functools import lru_cache

from ablate.spec.goals import Goal, known_goal


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


VARIANT = _set("variant variants variant_name ablation ablation_name")
LABEL = _set(
    "method model config configuration condition label group experiment arm setting setup system "
    "approach treatment algorithm method_name model_name config_name experiment_name exp_name"
)
RUN_NAME = _set("name run_name runname run display_name")
SEED = _set("seed seeds random_seed random_state rng_seed seed_id")
FOLD = _set("fold cv_fold")
DATASET = _set("dataset data_set dataset_name benchmark corpus task")
STATE = _set("state status")
METRIC_NAME = _set("metric metric_name measure")
VALUE = _set("value values score scores result metric_value per_seed")
COUNTER = _set("id run run_id run_uuid trial trial_id rep repeat repetition replicate")
STEP = _set("step global_step epoch iteration iter checkpoint")
SUMMARY = _set("mean avg average median std stdev stddev sd sem se var ci min max total n count")

_SPREAD = _set("std stdev stddev sd sem stderr ci pval pvalue")
_METRIC = _set(
    "accuracy acc f1 precision recall auc auroc auprc r2 bleu rouge rouge1 rouge2 rougel em match "
    "ndcg mrr loss rmse mse mae mape perplexity ppl error err wer cer score map iou miou dice "
    "psnr ssim fid reward return mcc nll ece top1 top5 spearman pearson"
)
_SETTING = _set(
    "lr batch bs epoch epochs step steps iteration iter size dim layers layer units filters heads "
    "depth width num n decay dropout momentum warmup weight alpha beta gamma lambda temperature "
    "strides learning patience threshold smoothing coef seed fold"
)
_BOOKKEEPING = _set(
    "id uuid index idx order unnamed created updated date timestamp start end user notes "
    "tags sweep gpu rank pid host hostname version commit path uri url source converged stopped"
)
_TIME = re.compile(
    r"(?:(?:fit|train|training|wall|total|run|elapsed)_?)?"
    r"(?:seconds|secs|time|runtime|duration|elapsed)(?:_(?:s|sec|secs|seconds))?"
)
_SECTION = re.compile(
    r"(?:(?:data\.)?(params|config|hparams|args|tags|metrics|summary|attributes)[.:]|_)(?=.)", re.I
)
_NUMBERED = re.compile(
    r"(?:(?P<before>.+)_)??(?P<unit>seed|s|fold|run|trial|rep)_?(?P<id>\d{1,20})(?:_(?P<after>.+))?"
)


def bare(name: str) -> str:
    """Without the section that a tracker puts in front: `params.lr` is `lr`."""
    section = _SECTION.match(name)
    return name[section.end() :] if section else name


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """One spelling for `Run Name`, `run-name` and `params.run_name`."""
    return re.sub(r"[\W_]+", "_", bare(name).casefold()).strip("_") or name


def folded(cell: str) -> str:
    """One spelling for a typed value, whatever its case, spacing or final full stop."""
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).rstrip(".")


def _tokens(name: str) -> set[str]:
    return set(key(name).split("_"))


def is_among(name: str, words: frozenset[str]) -> bool:
    """Whether the name is one of the words, perhaps nested as in `trainer.seed`."""
    return key(name) in words or key(re.split(r"[./]", name)[-1]) in words


def is_seed(name: str) -> bool:
    return is_among(name, SEED)


def is_time(name: str) -> bool:
    return bool(_TIME.fullmatch(key(name)))


def is_spread(name: str) -> bool:
    return bool(_tokens(name) & _SPREAD)


def is_configured(name: str) -> bool:
    """Whether a tracker files it under a run's inputs."""
    section = _SECTION.match(name)
    return bool(section and (section[1] or "").lower() in {"params", "config", "hparams", "args"})


def is_metric(name: str) -> bool:
    if is_configured(name) or is_spread(name) or is_bookkeeping(name):
        return False
    own = _tokens(name.rpartition("/")[2])
    return key(name) in VALUE or (bool(own & _METRIC) and not own & {"weight", "coef", "lambda"})


def is_setting(name: str) -> bool:
    return is_configured(name) or (bool(_tokens(name) & _SETTING) and not is_metric(name))


def is_bookkeeping(name: str) -> bool:
    return key(name) in COUNTER or (bool(_tokens(name) & _BOOKKEEPING) and not goal_of(name))


def is_heading(name: str) -> bool:
    return any(
        key(name) in words for words in (VARIANT, LABEL, RUN_NAME, SEED, DATASET, STATE)
    ) or (is_metric(name))


def goal_of(name: str) -> Goal | None:
    return known_goal(key(name.removeprefix("epoch/")))


def numbered(name: str) -> tuple[str, str, str] | None:
    """The unit, the id and the rest of a name such as `acc_seed3`, `fold 1` or `42`."""
    if re.fullmatch(r"\d{1,20}", name):
        return "seed", name, ""
    match = _NUMBERED.fullmatch(key(name)) if len(name) < 200 else None
    if not match:
        return None
    unit = {"s": "seed", "seed": "seed", "fold": "fold"}.get(match["unit"], "run")
    return unit, match["id"], "_".join(filter(None, (match["before"], match["after"])))
