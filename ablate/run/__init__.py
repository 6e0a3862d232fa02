"""Running trials. Back ends only decide where: all of them use the same worker."""
