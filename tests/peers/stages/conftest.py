"""A stage's arithmetic needs no pipeline, so with --in-process its plain chains run in the test's own process."""

import pytest

from in_process import InProcessLauncher


@pytest.fixture
def launch(launch, pytestconfig, capfd):
    library = pytestconfig.getoption("in_process")
    return InProcessLauncher(launch.backend, library, capfd) if library else launch
