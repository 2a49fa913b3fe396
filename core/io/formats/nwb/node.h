// A group or a dataset of an NWB file, which is stored as HDF5 or as Zarr.
#pragma once

#include "core/io/formats/spikeinterface/channel_properties.h"
#include "core/io/layouts/stored_clock.h"

namespace dsp::nwb {

class Node;
using NodePointer = std::shared_ptr<const Node>;

class Node {
 public:
  virtual ~Node() = default;

  [[nodiscard]] virtual std::string label() const = 0;
  /// The names in a group; none for a dataset.
  [[nodiscard]] virtual std::vector<std::string> members() const = 0;
  /// Follows links. Null if there is none.
  [[nodiscard]] virtual NodePointer member(const std::string& path) const = 0;
  [[nodiscard]] virtual std::optional<double> number_attribute(const char* name) const = 0;
  /// Empty if there is none.
  [[nodiscard]] virtual std::string text_attribute(const char* name) const = 0;

  // The remaining methods apply to datasets.
  [[nodiscard]] virtual std::vector<std::uint64_t> shape() const = 0;
  /// All values of a short dataset of one dimension.
  [[nodiscard]] virtual ChannelProperty values() const = 0;
  /// The values of a dataset of one dimension, or a scalar, as times in seconds.
  [[nodiscard]] virtual StoredClock<double> times() const = 0;
  /// Throws unless it holds numbers.
  [[nodiscard]] virtual SampleFormat sample_format() const = 0;
  /// Opens frames by channels. Absent chunks become gaps.
  [[nodiscard]] virtual std::unique_ptr<Recording> open(Signal signal, const OpenOptions& options,
                                                        const Logger& logger) const = 0;
};

/// `label` names the file in errors.
NodePointer hdf5_root(const std::filesystem::path& file, const std::string& label);
NodePointer zarr_root(const std::filesystem::path& folder);

}  // namespace dsp::nwb
