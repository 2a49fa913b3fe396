"""Each rule of the layout can fail."""

import pytest

from check_layout import MAX_UNITS, breaches

SOUND = {
    "core/stages/filter/phase_shift.cpp": '#include "core/engine/op.h"\n.name = "dspphaseshift"',
    "tests/peers/stages/filter/test_phase_shift.py": "",
    "core/base/os/file.cpp": "#include <unistd.h>",
}


def test_a_sound_tree_passes():
    assert breaches(SOUND) == []


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"core/design/a.h": '#include "core/io/b.h"'}, "includes core/io/b.h"),
        ({"core/stages/base/a.h": '#include "core/stages/filter/b.h"'}, "comes after it"),
        ({"gst/base/a.h": '#include "tests/b.h"'}, "comes after it"),
        ({"core/base/a.c": "#include <core/io/b.h>"}, "comes after it"),
        ({"core/base/a.h": '#include "../io/b.h"'}, "from the root"),
        ({"core/stages/filter/a.cpp": "device().info().backend"}, "kernel's plan"),
        ({"core/other/a.h": ""}, "in no layer"),
        ({"core/engine/a.h": "#include <gst/gst.h>"}, "nothing of GStreamer"),
        ({"core/io/a.cpp": "#include <sys/stat.h>"}, "core/base/os"),
        ({"core/primitives/a.cpp": "info.is_asynchronous()"}, "kernel's plan"),
        ({"core/design/a.cpp": "tbb::parallel_for("}, "use Arena"),
        ({f"core/io/a{n}.h": "" for n in range(MAX_UNITS + 1)}, "divide it"),
        ({"core/stages/filter/phase_shift.cpp": '.name = "dspshift"'}, "name the file after it"),
        ({"core/stages/filter/fir.cpp": '.name = "dspfir"'}, "has no tests/peers/stages/filter/test_fir.py"),
    ],
)
def test_a_breach_is_named(files, words):
    [breach] = breaches(SOUND | files)
    assert words in breach
