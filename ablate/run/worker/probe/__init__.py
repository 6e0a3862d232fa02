"""Notes what a trial reads and writes. This folder goes on the PYTHONPATH of its processes."""
