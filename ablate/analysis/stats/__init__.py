"""Statistics as pure functions of arrays. Nothing here knows of specs or variants."""
