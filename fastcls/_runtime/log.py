"""The one logger. At INFO it tells what is compiled, and at DEBUG which methods run, and why."""

import logging

log = logging.getLogger("fastcls")
