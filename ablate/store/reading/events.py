"""Scalars from TensorBoard's event files. Needs the `tensorboard` extra."""

from collections import defaultdict
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from pathlib import Path

from ablate.errors import AblateError
from ablate.spec.execution import TENSORBOARD_REMEDY
from ablate.store.reading.text import NoMetricsError
from ablate.store.trials.attempt import Attempt
from ablate.store.trials.curves import BY_STEP, GOES_BACK, Curve
from ablate.store.trials.values import add_curve

_FLOAT_TYPES = (1, 2)  # DT_FLOAT and DT_DOUBLE


def values_by_run(files: dict[str, Path]) -> dict[str, Attempt]:
    """A folder is a run, as in TensorBoard."""
    runs: dict[str, dict[str, list[tuple[int, float]]]] = {}
    for key, path in sorted(files.items()):
        tags = runs.setdefault(key.rpartition("/")[0], defaultdict(list))
        for tag, step, value in _scalars(key, path):
            tags[tag].append((step, value))
    found = {run: Attempt() for run in runs}
    for run, tags in runs.items():
        for tag, points in tags.items():
            if points[-2:-1] == points[-1:]:  # as the Hugging Face Trainer logs its last evaluation
                points.pop()
            starts = [n for n, (a, b) in enumerate(pairwise(points), 1) if b[0] < a[0]]
            steps, values = zip(*points[max(starts, default=0) :], strict=True)
            add_curve(found[run], tag, Curve(BY_STEP, steps, values, GOES_BACK * bool(starts)))
    return found


def _scalars(key: str, path: Path) -> Iterator[tuple[str, int, float]]:
    try:
        parse = import_module("tensorboard.compat.proto.event_pb2").Event.FromString
        as_array = import_module("tensorboard.util.tensor_util").make_ndarray
        damage = import_module("google.protobuf.message").DecodeError
    except ImportError:
        raise AblateError(TENSORBOARD_REMEDY) from None
    # Without TensorFlow, the package's own loader sums each record's bytes in Python, slowly.
    content, start = path.read_bytes(), 0
    while start < len(content):
        end = start + 12 + int.from_bytes(content[start : start + 8], "little")
        try:
            if end + 4 > len(content):
                raise damage
            event = parse(content[start + 12 : end])
        except damage:
            fault = f"{Path(key).name} is cut short or damaged. Close the writer before exiting"
            raise NoMetricsError(fault) from None
        start = end + 4
        for value in event.summary.value:
            if value.HasField("simple_value"):
                yield value.tag, event.step, value.simple_value
            elif value.tensor.dtype in _FLOAT_TYPES and not value.tensor.tensor_shape.dim:
                yield value.tag, event.step, float(as_array(value.tensor))
