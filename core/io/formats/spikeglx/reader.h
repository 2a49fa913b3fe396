// The names of SpikeGLX's files.
#pragma once

#include <filesystem>
#include <string>

namespace dsp::spikeglx {

/// "imec0.ap" for "run_g0_t0.imec0.ap.bin".
std::string stream_name(const std::filesystem::path& file);

}  // namespace dsp::spikeglx
