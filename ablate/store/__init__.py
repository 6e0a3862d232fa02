"""What is kept on disk: the trial store, results.json, and other tools' tables."""
