// The recipes that have names, and how any recipe becomes the pipeline of one recording.
#pragma once

#include "core/run/device_options.h"
#include "core/run/file_source.h"
#include "gst/batch/command.h"

namespace dsp::batch {

/// Which streams of a probe a recipe is for.
enum class Band {
  /// Only those that show spikes.
  spikes,
  /// The slower or the faster one, if the probe has two.
  slow,
  fast,
};

class Recipe {
 public:
  /// Takes the command's properties. Throws if one has no place.
  explicit Recipe(const Command& command);

  [[nodiscard]] Band band() const { return band_; }
  /// It starts with dspfilesrc, and still has the fields in braces, such as {output}.
  [[nodiscard]] const Line& line() const { return line_; }
  /// What {output} is in the folder of the job `name`, for a recording with such samples.
  [[nodiscard]] std::string output_for(const std::string& name, SampleFormat stored) const;

 private:
  void complete();
  void take(const Property& property);
  void check_outputs(const Command& command) const;

  Line line_;
  Band band_ = Band::fast;
  bool has_name_ = false;
  std::string format_;
};

/// Puts each field's value in place of its name in braces.
void fill_in(Line& line, const std::vector<Property>& fields);
/// Elements that take the events of the reader's own recording, and name no stream, get the reader's.
void share_stream_name(Line& line, const std::filesystem::path& recording, const std::string& stream_name);
/// Sets a property of the line's dspcontext, which is added if there is none.
void set_context(Line& line, const Property& property);
/// Lets the dsp elements replace their outputs.
void allow_overwriting(Line& line);

/// What a line asks of its reader, and of its first dspcontext.
FileSettings reading_of(const Line& line);
DeviceSettings device_of(const Line& line);

}  // namespace dsp::batch
