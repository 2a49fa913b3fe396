"""Copies the headers that a stage in another project needs into the folder that is installed as gst/dsp/unstable.

They are the given ones and all that those include. Their includes get the installed path, so that they cannot clash
with another project's core/ or kernels/. It also writes build_id.h, which tells these headers from all others.

usage: copy_stage_headers.py VERSION BUILD_ID_H FOLDER DEPFILE HEADER...
"""

import hashlib
import re
import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INSTALLED = "gst/dsp/unstable"
BUILD_ID = "gst/dsp/build_id.h"
OWN_INCLUDE = re.compile(r'^#include "((?:core|gst|kernels)/[^"]+)"', re.MULTILINE)
# The two that a stage's author includes.
ENTRIES = {
    "stage.h": '#include "gst/base/stages/stage_plugin.h"\n',
    "kernel.h": '#include "kernels/runtime/flat.h"\n',
}
NOTICE = "// Part of gst-dsp's interface for stages, which is not yet stable: any release may change it.\n"


def with_all_included(paths: list[str]) -> dict[str, str]:
    texts: dict[str, str] = {}
    while paths:
        path = paths.pop()
        if path not in texts and path != BUILD_ID:
            texts[path] = (ROOT / path).read_text("utf-8")
            paths += OWN_INCLUDE.findall(texts[path])
    return texts


def main() -> None:
    version, build_id, folder, depfile, *headers = sys.argv[1:]
    texts = with_all_included(headers + OWN_INCLUDE.findall("".join(ENTRIES.values())))
    sources = (str(ROOT / path).replace(" ", "\\ ") for path in texts)
    Path(depfile).write_text(f"{build_id}: {' '.join(sources)}\n")

    digest = hashlib.sha256(repr(sorted(texts.items())).encode()).hexdigest()[:8]
    texts[BUILD_ID] = f'#pragma once\n#define DSP_BUILD_ID "{version} (headers {digest})"\n'
    Path(build_id).write_text(texts[BUILD_ID])

    shutil.rmtree(folder, ignore_errors=True)
    for path, text in (texts | ENTRIES).items():
        Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, path).write_text(NOTICE + OWN_INCLUDE.sub(rf'#include "{INSTALLED}/\1"', text), "utf-8")


if __name__ == "__main__":
    main()
