"""What the library leaves alone in its user's process."""

import os
import subprocess
import sys

PROGRAM = """
import logging, os, sys

before = dict(os.environ)
import hetermpc
from hetermpc.runtime.heap import reusing_memory
from hetermpc.runtime.progress import log
from hetermpc.runtime import heap

with reusing_memory():
    assert heap._libc is None
assert os.environ == before

log.info("plain %s", "\\x1b[0m")
logging.basicConfig(stream=sys.stdout, format="app: %(message)s")
log.info("handled")
logging.getLogger("hetermpc").setLevel("WARNING")
log.info("silenced")
"""


def test_the_environment_stays_and_notices_go_to_the_applications_handlers():
    environment = {name: value for name, value in os.environ.items() if "CAPACITY" not in name and "THP" not in name}
    result = subprocess.run(
        [sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True, check=False
    )
    assert (result.stderr, result.stdout) == ("plain \\x1b[0m\n", "app: handled\n")
