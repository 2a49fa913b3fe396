"""Writes the C++ table that embeds the compiled variants of one GPU kernel.

usage: embed.py OUTPUT NAME VARIANT,... NAME.VARIANT.{fatbin,spv,hipfb}...
"""

import sys
from pathlib import Path

PREAMBLE = """#include "kernels/runtime/kernel.h"

#define EMBED(symbol, path) \\
  asm(".pushsection .rodata\\n.balign 16\\n" #symbol ":\\n.incbin \\"" path "\\"\\n" \\
      #symbol "_end:\\n.popsection"); \\
  extern "C" __attribute__((visibility("hidden"))) const std::byte symbol[], symbol##_end[];

"""


def main() -> None:
    output, name, variants, *paths = sys.argv[1:]
    files = {Path(path).name: path for path in paths}
    text, rows = PREAMBLE, ""
    for variant in variants.split(","):
        spans = []
        for kind in ("fatbin", "spv", "hipfb"):
            symbol = f"dsp_{name}_{variant}_{kind}"
            path = files.get(f"{name}.{variant}.{kind}")
            if path:
                text += f'EMBED({symbol}, "{path}")\n'
            spans.append(f"{{{symbol}, {symbol}_end}}" if path else "{}")
        rows += f"      {{{variant}, {', '.join(spans)}}},\n"
    text += f"""
namespace dsp::kernels {{
std::span<const GpuCode> {name}_on_gpu() {{
  static const GpuCode table[] = {{
{rows}  }};
  return table;
}}
}}  // namespace dsp::kernels
"""
    Path(output).write_text(text)


if __name__ == "__main__":
    main()
