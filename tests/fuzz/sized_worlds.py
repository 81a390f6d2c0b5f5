"""The jobs of benches/growth.rs, which need a world and so cannot go through the command line."""

import json
import os
import subprocess
from pathlib import Path

COUNT = 5000


def build(binary: str) -> str:
    """Builds the benchmark with the profile of `binary`, and returns its path."""
    profile = "dev" if Path(binary).parent.name == "debug" else "release"
    command = ["cargo", "build", "--bench", "growth", "--features", "full", "--profile", profile]
    messages = subprocess.check_output(
        [*command, "--message-format", "json"], cwd=Path(__file__).parents[2]
    )
    built = (json.loads(line) for line in messages.splitlines())
    return next(
        str(it["executable"])
        for it in built
        if it.get("executable") and it["target"]["name"] == "growth"
    )


def case_names(program: str) -> list[str]:
    return subprocess.check_output([program], text=True).splitlines()


def run(program: str, case: str, count: int) -> tuple[int, int, str, float, int]:
    """As `sizes.inspect`: no bytes, the exit status, no output, seconds of CPU, and peak MiB."""
    _, status, usage = os.wait4(subprocess.Popen([program, case, str(count)]).pid, 0)
    seconds = usage.ru_utime + usage.ru_stime
    return 0, os.waitstatus_to_exitcode(status), "", seconds, usage.ru_maxrss >> 10
