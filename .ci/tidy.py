"""Runs clang-tidy on every C++ source of a build folder, and on the sources that are built elsewhere."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def clang_flags(command: str) -> list[str]:
    """The flags that say what the code means. GCC's tuning flags are not all known to Clang."""
    words = shlex.split(command)
    kept = ("-I", "-D", "-std", "-march", "-mssse3", "-fopenmp")
    flags = [word for word in words if word.startswith(kept)]
    return flags + [f"-isystem{words[i + 1]}" for i, word in enumerate(words) if word == "-isystem"]


def sources(build: Path) -> dict[str, list[str]]:
    # A source that is compiled for each instruction set is checked once, for the last and widest.
    entries = json.loads((build / "compile_commands.json").read_text())
    found = {
        entry["file"]: clang_flags(entry["command"]) for entry in entries if entry["file"].endswith(".cpp")
    }
    includes = [f"-I{folder}" for folder in (build / "include").iterdir()]
    for folder in ("examples", "tests/corpus"):
        for path in sorted((ROOT / folder).rglob("*.c*")):
            standard = "-std=gnu17" if path.suffix == ".c" else "-std=gnu++20"
            if path.suffix in (".c", ".cpp"):
                found[str(path)] = [standard, "-fopenmp", *includes]
    return found


def tidy(path: str, flags: list[str]) -> bool:
    done = subprocess.run(["clang-tidy-19", "--quiet", path, "--", *flags], capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    chosen = sources(Path(sys.argv[1]).resolve())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(tidy, chosen.keys(), chosen.values()))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
