#!/usr/bin/env python3
"""Pack corpus folders with default settings, and check each loadable case from its pack.

    corpus_from_packs.py BINARY ../shared/corpus/gltf ../shared/corpus/field

`pack --keep-going` must name every file that the corpus expects to be refused, and exit with 1 if
there are any. The checker runs through a wrapper that turns `inspect FILE --root FOLDER` into
`inspect PATH --pack PACK`, on a copy of expected.json that lies apart from the models.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

WRAPPER = """#!/bin/sh
file=$2 root=$4
shift 4
exec "$HECS_ASSETS" inspect "${file#"$root"/}" --pack "$root/corpus.pack" "$@"
"""


def pack(binary: Path, corpus: Path, into: Path, *options: str) -> list[str]:
    """Write the pack and its loadable cases, and return what is wrong with how packing went."""
    cases = json.loads((corpus / "expected.json").read_text(encoding="utf-8"))
    refused = [case["file"] for case in cases if "refuse" in case]
    into.mkdir()
    loadable = [case for case in cases if "refuse" not in case]
    (into / "expected.json").write_text(json.dumps(loadable), encoding="utf-8")
    options = ("--keep-going", "--no-cache", *options)
    run = subprocess.run(
        [binary, "pack", corpus, "-o", into / "corpus.pack", *options],
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    print(*run.stdout.splitlines()[-1:])
    faults = [f"{file} is not reported" for file in refused if f"error: {file}" not in run.stderr]
    # A damaged image is a broken file too, though the model that uses it loads.
    if run.returncode != (1 if refused or "error: " in run.stderr else 0):
        faults.append(f"pack exited with {run.returncode}: {run.stderr}")
    return faults


def main() -> int:
    binary, *corpora = (Path(argument).resolve() for argument in sys.argv[1:])
    with tempfile.TemporaryDirectory() as temporary:
        folders = [Path(temporary, corpus.name) for corpus in corpora]
        faults = [fault for pair in zip(corpora, folders) for fault in pack(binary, *pair)]
        for fault in faults:
            print("FAIL", fault)
        wrapper = Path(temporary, "from-pack")
        wrapper.write_text(WRAPPER, encoding="utf-8")
        wrapper.chmod(0o755)
        checker = corpora[0].parent.parent / "check_corpus.py"
        command = [Path(sys.executable), checker, wrapper, *folders]
        checked = subprocess.run(command, env={"HECS_ASSETS": str(binary)}, check=False)
    return 1 if faults else checked.returncode


if __name__ == "__main__":
    sys.exit(main())
