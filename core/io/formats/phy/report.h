// Makes report.html: one page that shows a sorting, and needs no other file, no network and no script.
#pragma once

#include "core/base/arena.h"
#include "core/io/formats/phy/judged_sorting.h"

namespace dsp::phy {

std::string report_html(const JudgedSorting& sorting, const std::vector<std::string>& warnings,
                        const Arena& arena);

}  // namespace dsp::phy
