"""Student's t tests of a mean against zero and against a margin."""

import numpy as np
from scipy import special

from ablate.analysis.stats.types import Floats

SMALLEST_P = 1e-300


def p_against_zero(mean: Floats, error: Floats, df: Floats) -> Floats:
    """The two-sided p-value."""
    return _two_sided(np.abs(mean), error, df)


def p_against_margin(mean: Floats, error: Floats, df: Floats, margin: float) -> Floats:
    """The two-sided p-value for |Δ| = margin. Inside the margin, half of it is TOST's p-value."""
    return _two_sided(np.abs(np.abs(mean) - margin), error, df)


def half_width(error: Floats, df: Floats, level: float | Floats) -> Floats:
    """Half the interval that misses the true mean with probability `level`."""
    half: Floats = -special.stdtrit(df, level / 2) * error
    return half


def _two_sided(gap: Floats, error: Floats, df: Floats) -> Floats:
    p: Floats = np.maximum(2 * special.stdtr(df, -gap / error), SMALLEST_P)
    return p
