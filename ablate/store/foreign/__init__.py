"""Other tools' result files: text → a long table → the columns' roles → variants and runs."""

from ablate.store.foreign.choices import Choices
from ablate.store.foreign.reader import read_foreign

__all__ = ["Choices", "read_foreign"]
