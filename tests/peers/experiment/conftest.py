import pytest
from batch_rig import table_of, words


@pytest.fixture
def batch(launch_on_cpu):
    def run(*arguments, status=0, out="out"):
        done = launch_on_cpu.attempt(program=words(*arguments, "--out", out))
        assert done.status == status, done.stdout + done.stderr
        done.table = table_of(done.stdout)
        done.statuses = {name: row[0] for name, row in done.table.items()}
        return done

    return run
