"""What runs inside each Python that a trial starts.

This folder goes on PYTHONPATH. Where a script resets that, `ablate_probe.pth` puts it back.
"""
