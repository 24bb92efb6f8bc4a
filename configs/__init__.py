"""The shipped configs: a folder per family of environments."""
