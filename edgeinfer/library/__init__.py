"""What `edgeinfer.load`, `run` and `draw` give to other programs. It installs no signal handler, and prints nothing."""

import logging

for _package in ("edgeinfer", "edgeinfer_plugins"):  # Or Python would print their warnings where no log is set up.
    logging.getLogger(_package).addHandler(logging.NullHandler())
