#include "core/io/formats/foreign.h"

#include <array>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/file/input_file.h"

namespace dsp {
namespace {

struct ForeignFormat {
  std::string_view extensions, name, remedy;
};

constexpr std::string_view
    by_spikeinterface =
        "read it with SpikeInterface, and give the recording to the Python package gstdsp, or open the "
        "folder that its save() writes",
    by_mne = "read it with MNE, and give the Raw to the Python package gstdsp, or export it as EDF",
    as_array = "give its samples to the Python package gstdsp, or save them with numpy.save";

constexpr auto foreign_formats = std::to_array<ForeignFormat>({
    {".nse .nst .ntt", "a Neuralynx file of spikes", by_spikeinterface},
    {".nev", "an event file of Blackrock or Neuralynx",
     "read it with dspeventsrc, or name the .ns or .ncs file with the signal"},
    {".plx .pl2", "a Plexon file", by_spikeinterface},
    {".smr .smrx", "a Spike2 file", by_spikeinterface},
    {".tev .tsq .sev", "a TDT file", by_spikeinterface},
    {".rec", "a SpikeGadgets file", by_spikeinterface},
    {".mda", "a MountainSort file", by_spikeinterface},
    {".continuous", "in the legacy format of Open Ephys", by_spikeinterface},
    {".fif", "a FIF file", by_mne},
    {".set .fdt", "an EEGLAB or Axona file", by_mne},
    {".gdf", "a GDF file", by_mne},
    {".cnt", "a Neuroscan or ANT file", by_mne},
    {".abf", "an Axon file", as_array},
    {".mat", "a MATLAB file", as_array},
    {".h5 .hdf5 .brw", "an HDF5 file", as_array},
    {".npz", "an archive of arrays", as_array},
    {".csv .tsv", "a table of text", as_array},
    {".gz .zip .xdfz", "an archive", "unpack it"},
    {".flac .mp3 .ogg", "compressed audio", "decode it with filesrc ! decodebin"},
});

}  // namespace

void refuse_foreign_format(const std::filesystem::path& location, const std::string& label) {
  const std::string extension = extension_of(location);
  for (const ForeignFormat& format : foreign_formats) {
    for (std::string_view rest = format.extensions; !rest.empty();) {
      if (take_until(rest, " ") == extension)
        fail(ErrorCode::format, "{} is {}, which dspfilesrc cannot read; {}", label, format.name,
             format.remedy);
    }
  }
}

}  // namespace dsp
