"""From what a trial left in the store to its values. Nothing here runs a trial."""
