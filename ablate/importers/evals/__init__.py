"""Per-example results from the logs of Inspect, lm-evaluation-harness and promptfoo."""
