#include "core/io/probes/probe_file.h"

#include "core/base/error.h"
#include "core/io/probes/contacts.h"

namespace dsp {
namespace {

Contacts read_contacts(const std::filesystem::path& path, const InputFile& file,
                       std::span<const Channel> channels) {
  file.check_small();
  const std::string extension = extension_of(path);
  if (extension == ".mat") return read_kilosort_mat(path, file.label());
  if (extension == ".imro") return read_imro(file);
  if (extension == ".prb") return read_prb(file);
  if (extension == ".npy") return read_positions_npy(path, file.label());
  if (extension == ".csv" || extension == ".tsv" || extension == ".txt")
    return read_positions_csv(path, file, channels);
  if (extension != ".json")
    fail(ErrorCode::settings, "{} must end in .json, .mat, .imro, .prb, .npy, .csv, .tsv or .txt",
         file.label());
  const Json document(file);
  if (document["probes"]) return read_probeinterface(document);
  if (document["chanMap"]) return read_kilosort_json(document);
  fail(ErrorCode::format, "{} has neither probeinterface's \"probes\" nor Kilosort's \"chanMap\"",
       file.label());
}

}  // namespace

void apply_probe_file(const std::filesystem::path& path, std::span<Channel> channels, const Logger& logger) {
  const InputFile file("probe-file", path);
  wire_contacts(read_contacts(path, file, channels), file.label(), channels, logger);
}

}  // namespace dsp
