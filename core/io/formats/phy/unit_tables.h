// Writes the units' labels and quality metrics, as the tables that Phy shows and SpikeInterface reads.
#pragma once

#include "core/io/formats/phy/judged_sorting.h"
#include "core/io/formats/phy/staged_folder.h"

namespace dsp::phy {

void write_unit_tables(const StagedFolder& folder, const JudgedSorting& sorting);

}  // namespace dsp::phy
