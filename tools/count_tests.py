"""Counts single test cases in the logs of `meson test` and pytest, and prints "N passed, N failed, N skipped".

A GoogleTest case also fails if it never ends or if Vulkan's validation layer speaks during it. A program that
fails outside its cases, and a runner that left no log, each count as one failure.
"""

import argparse
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree import ElementTree

VALIDATION_MESSAGE = re.compile(r"Validation (?:Error|Warning|Performance Warning).*")
CASE = re.compile(
    r"\[ RUN      \] (?P<name>\S+)\n.*?(?:\[ +(?P<verdict>OK|FAILED|SKIPPED) +\] (?P=name)|\Z)", re.DOTALL
)


class Result(NamedTuple):
    outcome: Literal["passed", "failed", "skipped"]
    name: str
    reason: str = ""


def program_results(program: str, verdict: str, output: str) -> list[Result]:
    """The cases of one program. One that prints no GoogleTest case is a single case."""
    results = []
    for case in CASE.finditer(output):
        if message := VALIDATION_MESSAGE.search(case[0]):
            results.append(Result("failed", case["name"], message[0]))
        elif case["verdict"] is None:
            results.append(Result("failed", case["name"], "crashed or hung; the program's later cases did not run"))
        elif case["verdict"] == "FAILED":
            results.append(Result("failed", case["name"]))
        else:
            results.append(Result("passed" if case["verdict"] == "OK" else "skipped", case["name"]))

    if message := VALIDATION_MESSAGE.search(CASE.sub("", output)):
        results.append(Result("failed", program, message[0]))
    elif verdict not in ("OK", "SKIP") and all(result.outcome != "failed" for result in results):
        results.append(Result("failed", program, verdict))
    return results or [Result("passed" if verdict == "OK" else "skipped", program)]


def meson_results(log: Path) -> Iterator[Result]:
    for line in log.read_text().splitlines():
        run = json.loads(line)
        yield from program_results(run["name"], run["result"], run.get("stdout", "") + run.get("stderr", ""))


def pytest_results(log: Path) -> Iterator[Result]:
    for case in ElementTree.parse(log).iter("testcase"):
        name = f"{case.get('classname')}.{case.get('name')}"
        tags = {child.tag for child in case}
        yield Result("failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed", name)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--meson", type=Path, action="append", default=[], help="a testlog.json")
    parser.add_argument("--pytest", type=Path, action="append", default=[], help="a JUnit XML file")
    arguments = parser.parse_args()

    results: list[Result] = []
    for logs, read in ((arguments.meson, meson_results), (arguments.pytest, pytest_results)):
        for log in logs:
            found = list(read(log)) if log.exists() else []
            results += found or [Result("failed", str(log), "the runner reported no test")]

    for result in results:
        if result.outcome == "failed":
            print("FAILED", result.name, result.reason)
    counts = Counter(result.outcome for result in results)
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
