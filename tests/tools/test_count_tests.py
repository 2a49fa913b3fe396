"""The summary line that tests/run prints last counts every failure."""

import subprocess
import sys

import pytest

import count_tests

PASS = "[ RUN      ] A.Passes\n[       OK ] A.Passes (0 ms)\n"
SKIP = "[ RUN      ] On/A.Skips/cuda\nno driver\n[  SKIPPED ] On/A.Skips/cuda (0 ms)\n"
FAIL = "[ RUN      ] A.Fails\na.cpp:1: Failure\n[  FAILED  ] A.Fails, where GetParam() = 1 (0 ms)\n"
SUMMARY = "[  FAILED  ] 1 test, listed below:\n[  FAILED  ] A.Fails, where GetParam() = 1\n"
HAZARD = "SYNC-HAZARD-READ-AFTER-WRITE(ERROR / SPEC): msgNum: 1 - Validation Error: [ SYNC-HAZARD ]\n"


@pytest.mark.parametrize(
    ("verdict", "output", "outcomes"),
    [
        pytest.param("FAIL", PASS + FAIL + SKIP + SUMMARY, "passed failed skipped", id="each case once"),
        pytest.param("FAIL", PASS + "[ RUN      ] A.Crashes\n", "passed failed", id="crash in a case"),
        pytest.param("FAIL", PASS, "passed failed", id="crash at exit"),
        pytest.param("TIMEOUT", "", "failed", id="hang before the first case"),
        pytest.param("OK", PASS.replace("\n", "\n" + HAZARD, 1) + PASS, "failed passed", id="validation in a case"),
        pytest.param("OK", PASS + HAZARD, "passed failed", id="validation at exit"),
        pytest.param("OK", "", "passed", id="no GoogleTest program"),
    ],
)
def test_counts_the_cases_of_a_program(verdict, output, outcomes):
    assert [result.outcome for result in count_tests.program_results("a", verdict, output)] == outcomes.split()


def test_a_pytest_error_and_a_missing_log_are_failures(tmp_path):
    cases = "".join(f"<testcase>{child}</testcase>" for child in ["", "", "<skipped/>", "<failure/>", "<error/>"])
    (tmp_path / "pytest.xml").write_text(f"<testsuite>{cases}</testsuite>")
    command = [sys.executable, count_tests.__file__, "--pytest", "pytest.xml", "--meson", "absent.json"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, run.stdout.splitlines()[-1]) == (1, "2 passed, 3 failed, 1 skipped")
