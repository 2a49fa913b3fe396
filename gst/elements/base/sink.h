// Elements that write a signal or events. They neither preroll nor wait for the clock, unless told to.
//
// The description has
//
//   static std::unique_ptr<Writer> open(const Settings&, const StreamFormat&, const WriterSetup&);
//
// which is called when the first data arrives, or at the end of a stream without any, and again after a
// flushing seek. So a pipeline that fails before that leaves no file. It may have `static void check(const
// Settings&)`, to refuse settings on the way to PAUSED. A signal sink's description also has
//
//   static Outlet::Settings stored(const Settings&);
//
// and may have `static void adapt(const Settings&, ChannelTable&)`, to change the resolutions to store at.
#pragma once

#include <gst/base/gstbasesink.h>

#include <span>

#include "core/io/writer.h"
#include "core/ops/outlet.h"
#include "gst/elements/base/element.h"
#include "gst/elements/base/inlet.h"

namespace dsp::gst {

struct SinkSettings {
  std::filesystem::path location;
  bool overwrite = false;
  std::shared_ptr<OwnFiles> own_files;

  [[nodiscard]] Destination destination() const { return {"location", location, overwrite, own_files}; }
};

class Sink : public Element {
 public:
  static GType parent_type() { return GST_TYPE_BASE_SINK; }

 protected:
  static void init_sink_class(GstElementClass* type, Medium input);
  explicit Sink(GstElement* element);

  virtual void check() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Writer> open(const StreamFormat& format) const = 0;

  virtual void render(GstBuffer* buffer) = 0;
  /// For every serialized event.
  virtual void take(GstEvent* event) = 0;
  /// Writes what is still on its way.
  virtual void complete() {}

  void start() override;
  void stop() noexcept override;

  /// Throws if the stream has begun in a shape that the same file cannot go on from.
  void check_shape(const StreamFormat& format) const;
  /// The first format holds until the element stops.
  void set_format(StreamFormat format);
  [[nodiscard]] bool is_writing() const { return writer_ != nullptr; }
  [[nodiscard]] bool has_format() const { return format_.has_value(); }
  /// Even no bytes begin the file.
  void write(std::span<const std::byte> bytes);

  WriterSetup writer_setup_;

 private:
  bool event(GstEvent* event);

  void close(bool is_whole);

  std::optional<StreamFormat> format_;
  std::unique_ptr<Writer> writer_;

  bool has_failed_ = false;
};

class SignalSink : public Sink, private Inlet::Receiver {
 public:
  static void init_class(GstElementClass* type);

 protected:
  using Sink::Sink;
  [[nodiscard]] virtual Outlet::Settings stored() const = 0;
  virtual void adapt(ChannelTable& table) const = 0;

 private:
  void start() override;
  void stop() noexcept override;
  void render(GstBuffer* buffer) override { inlet_->take(buffer); }
  void take(GstEvent* event) override { inlet_->take(event); }
  void complete() override;

  void configure(const Setup& setup) override;
  void process(const Block& block) override;
  void drain(Ending ending) override;

  std::optional<Inlet> inlet_;
  std::optional<Outlet> outlet_;
  /// On a GPU the last block is written while the next is computed.
  Bytes downloading_;
};

class EventSink : public Sink {
 public:
  static void init_class(GstElementClass* type) { init_sink_class(type, Medium::events); }

 protected:
  using Sink::Sink;

 private:
  void stop() noexcept override;
  void render(GstBuffer* buffer) override;
  void take(GstEvent* event) override;
  void configure();

  FormatTracker tracker_;
};

template <class Kind, class Description>
class SinkOf : public Described<Kind, Description> {
 public:
  explicit SinkOf(GstElement* element) : Described<Kind, Description>(element) {}

 private:
  void check() const override {
    if constexpr (requires { &Description::check; }) Description::check(this->settings());
  }
  [[nodiscard]] std::unique_ptr<Writer> open(const StreamFormat& format) const override {
    return Description::open(this->settings(), format, this->writer_setup_);
  }
};

template <class Description>
class SignalSinkOf final : public SinkOf<SignalSink, Description> {
 public:
  using SinkOf<SignalSink, Description>::SinkOf;

 private:
  [[nodiscard]] Outlet::Settings stored() const override { return Description::stored(this->settings()); }
  void adapt([[maybe_unused]] ChannelTable& table) const override {
    if constexpr (requires { &Description::adapt; }) Description::adapt(this->settings(), table);
  }
};

template <class Description>
using EventSinkOf = SinkOf<EventSink, Description>;

}  // namespace dsp::gst
