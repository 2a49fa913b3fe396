// Opens a recording as dspfilesrc does. gst-dsp-sort and the Python package take the same options.
#pragma once

#include "core/engine/option_table.h"
#include "core/io/live/followed_source.h"
#include "core/run/opened_source.h"

namespace dsp {

struct FileSettings : OpenOptions {
  std::filesystem::path location;
  std::string select = "electrodes";
  double start_s = 0, stop_s = 0, margin_s = 0;
  bool follows = false;
  double timeout_s = Following{}.timeout_s;
};

OptionTable<FileSettings> file_options();

OpenedSource open_file(const FileSettings& settings, const SourceContext& context);

}  // namespace dsp
