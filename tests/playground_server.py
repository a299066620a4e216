"""Run `bpe playground` as a user would."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

COMMAND = [sys.executable, "-m", "bpe", "playground", "--no-open"]


@contextmanager
def playground(*arguments, **variables):
    """Give the URL of a playground on a free port, which must then stop cleanly on Ctrl-C."""
    with subprocess.Popen(
        [*COMMAND, "--port", "0", *arguments],
        env={**os.environ, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # background jobs ignore it
    ) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())
            assert url, process.stderr.read()
            yield url[0]
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=20)
            assert (process.returncode, "Traceback" in errors) == (0, False), errors
        finally:
            process.kill()


def without_published(folder):
    """Return variables under which no published vocabulary can be had."""
    names = "BPE_VOCAB_DIR", "BPE_CACHE_DIR", "TIKTOKEN_CACHE_DIR"
    return {**dict.fromkeys(names, str(folder)), "BPE_OFFLINE": "1"}
