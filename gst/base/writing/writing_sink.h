// The base classes of elements that write a signal or events to a file. They leave out a source's margins.
//
// The element's description has a function
//   static std::unique_ptr<Writer> open(const Settings&, const StreamFormat&, const WriterContext&);
// which is called when the first data arrives, or at the end of an empty stream, and again after a flushing
// seek. A pipeline that fails earlier therefore leaves no file. The description may have
//   static void check(const Settings&);
// to refuse settings on the way to PAUSED. A signal sink's description also has
//   static Storage stored(const Settings&);
// and may have `static void adapt(const Settings&, ChannelTable&)`, to change the gains with which integers
// are stored. An event sink's description has `static CountFrom count(const Settings&)`, and
// `static bool computes(const Settings&)`, which says whether its writer needs the context's threads.
#pragma once

#include <set>
#include <span>

#include "core/engine/downloader.h"
#include "core/engine/input_port.h"
#include "core/io/writer.h"
#include "gst/base/sink.h"
#include "gst/base/sink_pad.h"
#include "gst/base/wanted_time.h"
#include "gst/base/writing/default_gain.h"
#include "gst/base/writing/fault_listing.h"
#include "gst/base/writing/pipeline_report.h"

namespace dsp::gst {

struct SinkSettings {
  std::filesystem::path location;
  bool overwrite = false;
  std::shared_ptr<OwnFiles> own_files;

  [[nodiscard]] Destination destination() const { return {"location", location, overwrite, own_files}; }
};

class WritingSink : public Sink {
 protected:
  using Sink::Sink;

  virtual void check() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Writer> open(const StreamFormat& format) = 0;
  /// Whether it writes events whose frames count from the start of the stream. Any thread may ask.
  [[nodiscard]] virtual bool counts_rows() const = 0;
  /// Whether the writer computes on the context's threads.
  [[nodiscard]] virtual bool needs_device() const = 0;

  /// Called with every serialized event.
  virtual void follow(GstEvent* event) = 0;
  /// Writes any data that is still being downloaded.
  virtual void complete() {}

  void start() override;
  void stop() noexcept override;

  /// Throws if a file is open and `format` has another channel count, rate or event fields.
  void check_shape(const StreamFormat& format) const;
  /// Sets the format to write. It cannot change while a file is open.
  void set_format(StreamFormat format);
  [[nodiscard]] bool is_writing() const { return writer_ != nullptr; }
  [[nodiscard]] bool has_format() const { return format_.has_value(); }
  [[nodiscard]] FrameSpan wanted_frames() const { return wanted_.frames(format_->signal.rate); }
  /// Writes these frames, or the events in them. Opens the file on first use, even if `bytes` is empty.
  void write(FrameSpan frames, std::span<const std::byte> bytes);
  /// Call it before each block of a live stream, with the running time of frame 0.
  void note_clock(std::int64_t running_origin);
  /// If the location holds a live recording that this element has made, changes it to a name that is free.
  void spare_live_recordings(SinkSettings& settings) const;

  WriterContext writer_context_;
  /// The locations of the live recordings that this element has made. They outlast a restart.
  std::set<std::filesystem::path> live_recordings_;

 private:
  void take(GstEvent* event) final;
  void close(bool is_whole);
  void begin_file(std::int64_t first_frame);

  std::optional<StreamFormat> format_;
  std::unique_ptr<Writer> writer_;
  /// As gst-launch-1.0 takes it.
  std::string pipeline_;
  WantedTime wanted_;
  Origin origin_;
  std::optional<BusWatch> bus_watch_;
  std::shared_ptr<PipelineReport> report_;
};

class SignalSink : public WritingSink, private InputPort::Receiver {
 public:
  static void init_class(GstElementClass* type);

 protected:
  using WritingSink::WritingSink;
  [[nodiscard]] virtual Storage stored() const = 0;
  virtual void adapt(ChannelTable& table) const = 0;
  /// Whether it asks for the faults of the raw samples. Any thread may ask.
  [[nodiscard]] virtual bool screens() const = 0;

 private:
  void start() override;
  void stop() noexcept override;
  void render(GstBuffer* buffer) override { sink_.take(buffer); }
  void follow(GstEvent* event) override { sink_.take(event); }
  void complete() override;

  void amend(ChannelTable& stored) const override { arriving_ = stored; }
  void begin(const OpContext& context) override;
  void process(const Block& block) override;
  void drain(Ending ending) override;
  void take_faults(const Faults& faults) override;
  void reset() override { listing_.reset(); }

  SinkPad sink_{pad()};
  std::optional<InputPort> input_;
  FaultListing listing_;
  /// The table of the samples as they arrive, before their conversion.
  mutable ChannelTable arriving_;
  /// Only for integers whose gain the user has not set.
  std::optional<DefaultGain> default_gain_;
  std::optional<Downloader> downloader_;
  /// The block that is being downloaded. On a GPU it is written while the next block is computed.
  Bytes downloading_;
  FrameSpan downloading_frames_;
};

class EventSink : public WritingSink {
 public:
  static void init_class(GstElementClass* type) { init_sink_class(type, caps_of(MediaType::events)); }

 protected:
  using WritingSink::WritingSink;

 private:
  void stop() noexcept override;
  void render(GstBuffer* buffer) override;
  void follow(GstEvent* event) override;
  void configure();

  FormatTracker tracker_;
  Rate rate_;
  bool is_live_ = false;
  std::size_t record_bytes_ = 0;
  /// The first wanted frame that reached the detector, even if it has dropped that to calibrate.
  std::optional<std::int64_t> first_frame_;
};

template <class Kind, class Description>
class SinkOf : public Described<Kind, Description> {
 public:
  explicit SinkOf(GstElement* element) : Described<Kind, Description>(element) {}

 private:
  [[nodiscard]] auto placed_settings() const {
    auto settings = this->settings();
    this->spare_live_recordings(settings);
    return settings;
  }
  void check() const override {
    if constexpr (requires { &Description::check; }) Description::check(placed_settings());
  }
  [[nodiscard]] std::unique_ptr<Writer> open(const StreamFormat& format) override {
    const auto settings = placed_settings();
    if (const std::filesystem::path wanted = this->settings().location; settings.location != wanted) {
      this->logger().warn(
          fmt::format("{} holds the live recording from before the restart, so this one goes to {}",
                      wanted.string(), settings.location.string()));
    }
    auto writer = Description::open(settings, format, this->writer_context_);
    if (this->writer_context_.is_live && !settings.destination().is_stream())
      this->live_recordings_.insert(settings.location);
    return writer;
  }
  [[nodiscard]] bool counts_rows() const override {
    if constexpr (requires { &Description::count; })
      return Description::count(this->settings()) == CountFrom::start;
    return false;
  }
  [[nodiscard]] bool needs_device() const override {
    if constexpr (requires { &Description::computes; }) return Description::computes(this->settings());
    return true;
  }
};

template <class Description>
class SignalSinkOf final : public SinkOf<SignalSink, Description> {
 public:
  using SinkOf<SignalSink, Description>::SinkOf;

 private:
  [[nodiscard]] Storage stored() const override { return Description::stored(this->settings()); }
  [[nodiscard]] bool screens() const override { return this->settings().screen; }
  void adapt([[maybe_unused]] ChannelTable& table) const override {
    if constexpr (requires { &Description::adapt; }) Description::adapt(this->settings(), table);
  }
};

template <class Description>
using EventSinkOf = SinkOf<EventSink, Description>;

}  // namespace dsp::gst
