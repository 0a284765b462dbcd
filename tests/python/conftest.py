import os
import subprocess
import sys
import textwrap

import pytest

import runnel as rn


@pytest.fixture(params=["host", "emulated", "cuda"])
def queue(request):
    if request.param == "cuda" and len(rn.devices()) == 1:
        pytest.skip("there is no GPU")
    return rn.Queue(request.param)


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """Its name would not survive a shell."""
    folder = tmp_path_factory.mktemp("cache") / "a b;$(false)'"
    os.environ["XDG_CACHE_HOME"] = str(folder)
    return folder / "runnel"


@pytest.fixture
def run():
    def run(program, launcher=(), **environment):
        text = "import numpy as np, runnel as rn\n" + textwrap.dedent(program)
        return subprocess.run(
            [*launcher, sys.executable, "-c", text],
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=300,
        )

    return run
