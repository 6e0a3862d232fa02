"""From results to one Report with verdicts and typed warnings."""
