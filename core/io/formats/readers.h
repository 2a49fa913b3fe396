// The list of readable formats. To add one, write a `find_` function in its own file and add it to `formats`.
#pragma once

#include <array>

#include "core/io/formats/sidecar.h"
#include "core/io/open_recording.h"

namespace dsp {

// Each returns the streams at a file or folder, or none if the location is not in its format.
std::vector<FoundStream> find_blackrock(const std::filesystem::path& location);
std::vector<FoundStream> find_brainvision(const std::filesystem::path& location);
std::vector<FoundStream> find_edf(const std::filesystem::path& location);
std::vector<FoundStream> find_intan(const std::filesystem::path& location);
std::vector<FoundStream> find_mtscomp(const std::filesystem::path& location);
std::vector<FoundStream> find_neuralynx(const std::filesystem::path& location);
std::vector<FoundStream> find_npy(const std::filesystem::path& location);
std::vector<FoundStream> find_nwb(const std::filesystem::path& location);
std::vector<FoundStream> find_open_ephys(const std::filesystem::path& location);
std::vector<FoundStream> find_spikeglx(const std::filesystem::path& location);
std::vector<FoundStream> find_spikeinterface(const std::filesystem::path& location);
std::vector<FoundStream> find_wav(const std::filesystem::path& location);
std::vector<FoundStream> find_with_sidecar(const std::filesystem::path& location);
std::vector<FoundStream> find_xdf(const std::filesystem::path& location);
std::vector<FoundStream> find_zarr(const std::filesystem::path& location);

/// In the order in which they are tried.
inline constexpr std::array formats{
    find_npy,          find_wav,       find_edf,       find_nwb,         find_zarr,
    find_with_sidecar, find_spikeglx,  find_mtscomp,   find_open_ephys,  find_spikeinterface,
    find_intan,        find_blackrock, find_neuralynx, find_brainvision, find_xdf};

/// The fallback for a file that no format recognises.
FoundStream headerless_stream(const std::filesystem::path& location);
/// Groups SpikeGLX headers into streams. The files of all gates and triggers of one SpikeGLX run form one
/// stream.
std::vector<FoundStream> spikeglx_streams(const std::vector<std::filesystem::path>& headers);
/// Joins the files of one folder that follow each other in time.
std::vector<FoundStream> intan_streams(const std::vector<std::filesystem::path>& files);
/// Joins the channels of one folder that have the same times.
std::vector<FoundStream> neuralynx_streams(const std::vector<std::filesystem::path>& files);
/// Call it in a `catch`. The result throws the same error when it is opened, so that a damaged file does not
/// hide the others.
FoundStream damaged_stream(const std::filesystem::path& file);
/// For the settings.xml of Open Ephys, the folder of the experiment. Empty for any other file.
std::filesystem::path folder_described_by(const std::filesystem::path& location);

/// The signal of a file that gives only its channel count and sample type. All channels are electrodes,
/// scaled by `options`. The rate is `rate_hz` if the file gives one, and otherwise that of `options`. `label`
/// names the file in errors.
Signal signal_from_options(const std::string& label, const OpenOptions& options, std::int64_t channels,
                           SampleFormat format, std::optional<double> rate_hz = {});

/// The gain of an electrode, from the field of a NEV file that gives it in nV.
double nev_uv_per_count(std::uint16_t nanovolts);

/// Returns `channels`. Throws unless it is within the limit.
std::size_t checked_channels(const std::string& label, std::uint64_t channels);

}  // namespace dsp
