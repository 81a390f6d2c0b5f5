#!/usr/bin/env python3
"""Run tests/web in Chromium, then load corpus folders over fetch, loose and from packs.

    web_tests.py PROGRAM.wasm HECS_ASSETS [--loose FOLDER...] [--packed FOLDER...] [--only WORD]

HECS_ASSETS is the desktop's command, which makes the packs. The expected values, and how they are
compared, are those of check_corpus.py beside the corpus.
"""

import argparse
import json
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from corpus_from_packs import pack
from web_browser import Json, Page, PageError, bindgen, chromium, serve
from web_mock import MockHandler

# What the web's build leaves out, by the corpus's tags.
NOT_ON_THE_WEB = {"avif"}
# The functions that tests/web/src/tests/page.rs imports. A panic leaves its promise unsettled.
SET_UP = """
globalThis.panicked = new Promise((_, reject) => globalThis.reportPanic = reject);
globalThis.nextFrame = () => new Promise(requestAnimationFrame);
globalThis.control = body => fetch("/control", {method: "POST", body}).then(it => it.text());
import("./tests.js").then(async it => { await it.default(); globalThis.program = it; })
"""


class Program:
    """The test program in a page, which starts afresh after a panic."""

    def __init__(self, page: Page, url: str, other_origin: str) -> None:
        self.page, self.url, self.other_origin = page, url, other_origin
        self.start()

    def start(self) -> None:
        self.page.open(self.url)
        self.page.evaluate(f"globalThis.otherOrigin = () => {json.dumps(self.other_origin)}")
        self.page.evaluate(SET_UP)

    def call(self, function: str, *arguments: object) -> Any:
        call = f"program.{function}(...{json.dumps(arguments)})"
        try:
            return self.page.evaluate(f"Promise.race([panicked, {call}])", 60)
        except (PageError, TimeoutError):
            self.start()
            raise


def make_game_packs(command: Path, into: Path) -> None:
    """The packs and the patch that tests/web/src/tests/packs.rs reads."""

    def make(output: str, *options: str | Path) -> None:
        arguments = [command, "pack", folder, "-o", into / output, "--no-cache", *options]
        subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)

    folder = into / "game"
    folder.mkdir()
    (folder / "motto.txt").write_text("old")
    (folder / "unused.txt").write_text(" ".join(str(n * n) for n in range(20_000)))
    (folder / "a.shout").write_text("hey")
    sidecar = {"format": "hecs-assets/sidecar", "version": 1, "settings": {"shout": {"marks": 3}}}
    sidecar["id"] = "7d1c3f0a-52be-4c11-9a0e-3b8f6d2e4a57"
    (folder / "a.shout.hecs").write_text(json.dumps(sidecar))
    make("game.pack")
    (folder / "motto.txt").write_text("new")
    make("game.patch", "--patch-of", into / "game.pack")
    # An index of this size is fetched bucket by bucket.
    deep = folder.joinpath(*["long name " * 20 + "end"] * 4)
    deep.mkdir(parents=True)
    for number in range(400):
        (deep / f"{number}.txt").write_text(str(number))
    make("large-index.pack")


def case_faults(program: Program, folder: Path, pack_url: str | None, case: Json) -> list[str]:
    options = dict(zip(case.get("args", [])[::2], case.get("args", [])[1::2]))
    root, clip = f"../corpus/{folder.name}", options.get("--clip")
    time_in_clip = float(options.get("--time", 0))
    try:
        answer = program.call("inspect", root, pack_url, case["file"], clip, time_in_clip)
    except (PageError, TimeoutError) as error:
        return [f"crashed: {error}"]
    report = json.loads(answer)
    if "refuse" in case:
        is_named = any(word in report.get("error", "").lower() for word in case["refuse"])
        return [] if is_named else [f"no error names one of {case['refuse']}: {answer[:200]}"]
    if "error" in report:
        return [f"refused: {report['error']}"]
    checker = runpy.run_path(str(folder.parent.parent / "check_corpus.py"))
    return list(checker["differences"](case, report))


def corpus_results(
    program: Program, folder: Path, is_packed: bool, only: str
) -> Iterator[tuple[str, list[str]]]:
    for case in json.loads((folder / "expected.json").read_text(encoding="utf-8")):
        name = " ".join([f"{folder.name}/{case['file']}", *case.get("args", [])])
        if is_packed:
            # A pack has no broken files, and holds a file that is only an image as no model.
            is_left_out = "refuse" in case or {*case["expect"]} == {"images"}
        else:
            is_left_out = bool(NOT_ON_THE_WEB & {*case.get("needs", [])})
        if only in name and not is_left_out:
            pack_url = f"{folder.name}/corpus.pack" if is_packed else None
            yield name, case_faults(program, folder, pack_url, case)


def test_results(program: Program, only: str) -> Iterator[tuple[str, list[str]]]:
    for name in program.call("test_names"):
        if only in name:
            try:
                program.call("run_test", name)
                yield name, []
            except (PageError, TimeoutError) as error:
                yield name, [str(error)]


def report(title: str, results: Iterator[tuple[str, list[str]]]) -> tuple[int, int]:
    """Print what fails, and return how many passed and failed."""
    passed, failed, start = 0, 0, time.monotonic()
    for name, faults in results:
        passed, failed = passed + (not faults), failed + bool(faults)
        if faults:
            print("FAIL", name, *(f"\n     {fault}" for fault in faults), flush=True)
    seconds = time.monotonic() - start
    print(f"{title}: {passed} passed, {failed} failed, in {seconds:.0f} s", flush=True)
    return passed, failed


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("command", type=Path)
    parser.add_argument("--loose", nargs="*", default=[], type=lambda it: Path(it).resolve())
    parser.add_argument("--packed", nargs="*", default=[], type=lambda it: Path(it).resolve())
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        site, packs = Path(temporary, "site"), Path(temporary, "packs")
        bindgen(options.program, site)
        (site / "index.html").write_text("<!doctype html><title>Tests</title>")
        packs.mkdir()
        make_game_packs(options.command, packs)
        for folder in options.packed:
            if faults := pack(options.command, folder, packs / folder.name, "--textures=portable"):
                sys.exit("\n".join(faults))
        folders = {"/page/": site, "/packs/": packs}
        folders |= {f"/corpus/{folder.name}/": folder for folder in options.loose}
        with (
            serve(folders, MockHandler) as server,
            serve(folders, MockHandler) as other,
            chromium() as page,
        ):
            program = Program(page, f"{server.url}/page/index.html", other.url)
            counts = [report("tests", test_results(program, options.only))]
            for title, corpora in {"loose": options.loose, "packed": options.packed}.items():
                for folder in corpora:
                    results = corpus_results(program, folder, title == "packed", options.only)
                    counts.append(report(f"{folder.name}, {title}", results))
    # Without a filter, a part that ran nothing is a fault too.
    has_run = (any if options.only else all)(passed for passed, _ in counts)
    return 0 if has_run and not any(failed for _, failed in counts) else 1


if __name__ == "__main__":
    sys.exit(main())
