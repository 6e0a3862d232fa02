"""From a Spec to the variants and trials that it calls for."""
