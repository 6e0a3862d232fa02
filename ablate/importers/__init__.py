"""Other tools' result files: a file → a table → one row a run → columns' roles → Results."""
