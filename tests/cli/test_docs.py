"""Runs what the docs show."""

import os
import re
import shutil
import subprocess

import pytest


def transcripts(text):
    """Each `$ command` of the console blocks, with the lines shown after it."""
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
        for part in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *shown = part.splitlines()
            yield command, [line for line in shown if line.strip() not in ("", "...")]


@pytest.mark.parametrize("page", ["README.md", "docs/checking-a-kernel.md"])
def test_the_commands_print_what_the_page_shows(prim, page):
    shutil.copytree(prim.root / "examples", prim.folder / "examples")
    environment = os.environ | {"PATH": f"{prim.path.parent}:{os.environ['PATH']}"}
    commands = list(transcripts((prim.root / page).read_text()))
    assert commands
    for command, shown in commands:
        done = subprocess.run(
            command, shell=True, cwd=prim.folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == (1 if any(line.startswith(("FAIL", "fail:")) for line in shown) else 0), (
            command + done.stdout + done.stderr
        )
        for line in shown:
            assert line.removesuffix("...") in done.stdout, f"{command}\n{done.stdout}"


def test_an_outside_project_builds_against_the_installed_package_after_it_is_moved(prim):
    def run(*command):
        done = subprocess.run(command, cwd=prim.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("cmake", "--install", os.environ.get("PRIM_BUILD", prim.root / "build"), "--prefix", "first")
    prefix = (prim.folder / "first").rename(prim.folder / "moved")
    assert run(prefix / "bin/prim", "eval", "relu", "2") == "2\n"
    run(
        "cmake",
        "-G",
        "Ninja",
        "-S",
        prim.root / "examples/library",
        "-B",
        "out",
        f"-DCMAKE_PREFIX_PATH={prefix}",
    )
    run("cmake", "--build", "out")
    assert "exp(" in run("out/lower")
    assert not re.search("mpfr|sleef|gomp|cuda", run("ldd", "out/lower"))
    assert "pass" in run("out/check_lambda")
