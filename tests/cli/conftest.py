import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PRIM = Path(os.environ.get("PRIM", ROOT / "build/bin/prim")).resolve()


class Prim:
    """Runs the command in a folder of the test's own."""

    root = ROOT
    path = PRIM

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, status=0, env=None):
        done = subprocess.run(
            [PRIM, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
        )
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def report(self, *arguments, **keywords):
        return json.loads(self("check", *arguments, "--json", "-", **keywords).stdout)

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name


@pytest.fixture
def prim(tmp_path):
    return Prim(tmp_path)
