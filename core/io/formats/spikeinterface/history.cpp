#include "core/io/formats/spikeinterface/history.h"

#include "core/base/error.h"
#include "core/io/file/json.h"
#include "core/io/formats/zarr/array.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;

class HistorySearch {
 public:
  HistorySearch(const fs::path& folder, const Logger& logger) {
    try {
      visit_folder(folder);
    } catch (const Error& error) {
      logger.warn(fmt::format("{}, so it is unknown whether SpikeInterface has corrected the ADC delays",
                              error.what()));
    }
  }

  SavedHistory found;

 private:
  /// `text` holds the names of classes.
  void note(std::string_view text) {
    const auto has = [&](std::string_view name) { return text.find(name) != std::string_view::npos; };
    found.is_aligned |= has(".PhaseShiftRecording");
    found.is_scaled |= has(".ScaleRecording");
    found.is_in_physical_units |= has(".ScaleToPhysicalUnits");
  }

  void visit_folder(const fs::path& folder) {
    if (exists_at(folder / "provenance.json")) {
      visit_step(Json(InputFile("", folder / "provenance.json")), folder);
    } else if (exists_at(folder / "provenance.pkl")) {
      // The pickle may hold all samples of the source, but the steps come before those.
      const InputFile file("", folder / "provenance.pkl");
      std::string start(std::min<std::uint64_t>(file.size(), 1 << 22), '\0');
      file.read(0, std::as_writable_bytes(std::span(start)));
      note(start);
    } else if (const auto attributes = ZarrArray::attributes(folder)) {
      visit_step((*attributes)["provenance"], folder);
    }
  }

  /// Of recordings that were joined, the first speaks for all.
  void visit_step(Json step, const fs::path& folder) {
    for (; step["class"].is_text() && steps_left_ > 0; step = source_of(step["kwargs"])) {
      --steps_left_;
      note(step["class"].text());
      if (const Json source = step["kwargs"]["folder_path"]; source.is_text())
        return visit_folder(folder / source.text());
    }
  }

  static Json source_of(const Json& arguments) {
    for (const char* key : {"parent_recording", "recording_list", "recording_list_or_dict"}) {
      if (const Json source = arguments[key]) return source.is_list() ? source.at(0) : source;
    }
    return arguments["recording"];
  }

  /// Ends the search if folders name each other.
  int steps_left_ = 200;
};

}  // namespace

SavedHistory read_saved_history(const fs::path& folder, const Logger& logger) {
  return HistorySearch(folder, logger).found;
}

}  // namespace dsp
