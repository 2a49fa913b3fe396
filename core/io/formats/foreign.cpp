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

constexpr std::string_view by_spikeinterface =
                               "read it with SpikeInterface, and open the folder that its save() writes",
                           by_mne = "read it with MNE, and export it as EDF",
                           as_array = "save its samples with numpy.save";

constexpr auto foreign_formats = std::to_array<ForeignFormat>({
    {".rhd .rhs", "an Intan file", by_spikeinterface},
    {".ncs .nse .ntt", "a Neuralynx file", by_spikeinterface},
    {".nev", "an event file of Blackrock or Neuralynx", by_spikeinterface},
    {".ns1 .ns2 .ns3 .ns4 .ns5 .ns6", "a Blackrock file", by_spikeinterface},
    {".plx .pl2", "a Plexon file", by_spikeinterface},
    {".smr .smrx", "a Spike2 file", by_spikeinterface},
    {".tev .tsq .sev", "a TDT file", by_spikeinterface},
    {".rec", "a SpikeGadgets file", by_spikeinterface},
    {".mda", "a MountainSort file", by_spikeinterface},
    {".continuous", "in the legacy format of Open Ephys", by_spikeinterface},
    {".fif", "a FIF file", by_mne},
    {".vhdr .vmrk", "a BrainVision header", by_mne},
    {".set", "an EEGLAB or Axona header", by_mne},
    {".gdf", "a GDF file", by_mne},
    {".cnt", "a Neuroscan or ANT file", by_mne},
    {".xdf", "an XDF file", as_array},
    {".abf", "an Axon file", as_array},
    {".mat", "a MATLAB file", as_array},
    {".h5 .hdf5 .brw", "an HDF5 file", as_array},
    {".npz", "an archive of arrays", as_array},
    {".csv .tsv", "a table of text", as_array},
    {".gz .zip", "an archive", "unpack it"},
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
