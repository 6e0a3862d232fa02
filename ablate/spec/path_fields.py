"""The fields that stand for paths, which only the worker can fill in."""

import re

# After a $, the name of a stage is OmegaConf's interpolation instead.
PATH_FIELD = re.compile(r"\{(trial_dir|config_file|(?<!\$\{)stages\.[\w-]+)\}")
