"""Whatever needs both the runner and the analysis: one plan after another."""
