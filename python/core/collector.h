// Gathers the output of a chain in an array.
#pragma once

#include "core/engine/consumer.h"
#include "core/signal/losses.h"
#include "python/core/device_array.h"
#include "python/core/host_array.h"

namespace dsp::python {

class Collector final : public Consumer {
 public:
  struct Output {
    /// Frames, or packed events.
    HostArray bytes;
    /// If it exists, it gets the frames.
    std::optional<DeviceArray> on_device;
    /// The frames that they are, or lie in. Each segment is its first frame and the frame after its last.
    std::vector<std::pair<std::int64_t, std::int64_t>> segments;
    Losses losses;
  };

  explicit Collector(Stream& stream) : stream_(stream) {}

  void configure(const StreamFormat& next) override;
  void push(StoredBlock block) override;
  void push(const Events& events) override;
  void note(const Faults& faults) override;
  void set_origin(const Origin& next) override {
    origin = Origin{.latency_s = next.latency_s, .settling_s = next.settling_s};
  }

  /// Says about how much signal will come before the next `take`, so that nothing has to be moved.
  void expect(double seconds) { expected_s_ = seconds; }
  /// Until the next `take`, frames go into that array.
  void fill(DeviceArray array) { output_.on_device = std::move(array); }
  /// What has come since the last call.
  Output take();

  /// The latest one.
  StreamFormat format;
  /// Empty until the first output.
  std::optional<Origin> origin;

 private:
  void cover(std::int64_t first_frame, std::int64_t end_frame);

  Stream& stream_;
  Output output_;
  double expected_s_ = 0;
};

}  // namespace dsp::python
