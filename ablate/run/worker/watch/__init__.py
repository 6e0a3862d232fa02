"""Finding out what a trial used, and keeping other trials' files from it.

`tracer` reports every use of a path, in any language, before it happens. `observation` follows
one attempt's uses, `ownership` deals with what trials write, and `inputs` turns the rest into the
attempt's version.
"""
