#!/usr/bin/env python3
"""Runs `hecs-assets inspect` on files that this script makes, and prints CPU time and peak memory.

    sizes.py BINARY bombs [NAME...]   small files that are past a limit, in 2 GiB of address space
    sizes.py BINARY scale [NAME...]   each importer, and jobs on a world, at two sizes

With names, only the cases that have one of them in their own are run; `World` names the
jobs on a world. It exits with 1 if a bomb is
not refused by the name of a limit, or a model does not load or grows more than 15 times.
"""

import os
import re
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import sized_worlds
from many_parts import MANY_PARTS
from sized_inputs import BOMBS, SCALE
from sized_parts import PART_BOMBS, PART_SCALE

SECONDS = 120
MOST_GROWTH = 15


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))


def inspect(binary, make):
    """The files' bytes, the exit status, the end of the output, seconds of CPU, and peak MiB."""
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, since a child's peak memory starts from its parent's.
        if not (maker := os.fork()):
            files = make()
            for name, content in files.items():
                with open(Path(folder, name), "wb") as file:
                    if isinstance(content, int):
                        file.truncate(content)
                    else:
                        file.write(content.encode() if isinstance(content, str) else content)
            Path(folder, "first").write_text(next(iter(files)))
            os._exit(0)
        os.waitpid(maker, 0)
        size = sum(file.stat().st_size for file in Path(folder).iterdir())
        with open(Path(folder, "output"), "w+b") as output:
            command = [binary, "inspect", Path(folder, "first").read_text()]
            child = subprocess.Popen(
                command,
                cwd=folder,
                stdout=output,
                stderr=output,
                preexec_fn=cap,  # noqa: PLW1509 (this script has no threads)
            )
            _, status, usage = os.wait4(child.pid, 0)
            output.seek(max(0, output.tell() - 4000))
            text = output.read().decode(errors="replace")
        return (
            size,
            os.waitstatus_to_exitcode(status),
            text,
            usage.ru_utime + usage.ru_stime,
            usage.ru_maxrss >> 10,
        )


def bomb(binary, name, make):
    size, status, text, seconds, peak = inspect(binary, make)
    limit = re.search(r"Limits::\w+|more than \d+ [a-z ]+", text) if status in (0, 1) else None
    outcome = limit[0] if limit else f"FAILED ({status}): {text[-300:]!r}"
    print(f"| {name} | {size >> 10:,} KiB | {outcome} | {seconds:.2f} s | {peak} MiB |", flush=True)
    return bool(limit)


def scale(binary, name, case):
    count, make = case
    return compare(name, count, lambda size: inspect(binary, partial(make, size)))


def compare(name, count, measure):
    runs = [measure(count * factor) for factor in (1, 10)]
    cells = [
        f"FAILED: {text[-300:]!r}" if status else f"{1000 * seconds:.0f} ms, {peak} MiB"
        for _, status, text, seconds, peak in runs
    ]
    print(
        f"| {name} | {count:,} | {' | '.join(cells)} | {runs[1][3] / runs[0][3]:.1f} |", flush=True
    )
    growth = max(runs[1][column] / runs[0][column] for column in (3, 4))
    return growth <= MOST_GROWTH and not any(run[1] for run in runs)


if __name__ == "__main__":
    binary, kind, *names = sys.argv[1:]
    run, cases = {
        "bombs": (bomb, BOMBS | PART_BOMBS),
        "scale": (scale, SCALE | MANY_PARTS | PART_SCALE),
    }[kind]
    results = [
        run(os.path.abspath(binary), name, case)
        for name, case in cases.items()
        if not names or any(part in name for part in names)
    ]
    if kind == "scale" and (not names or "World" in names):
        program = sized_worlds.build(binary)
        for case in sized_worlds.case_names(program):
            measure = partial(sized_worlds.run, program, case)
            results.append(compare(f"World: {case}", sized_worlds.COUNT, measure))
    sys.exit(not results or not all(results))
