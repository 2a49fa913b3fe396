// The base class of all our elements, and their GObject boilerplate.
//
// Each of our GObjects derives from a stock GStreamer class, and points to one C++ `Element`. Stages become
// elements automatically. Any other element needs a description: a struct with `about`, a type `Settings` and
// a function `options()`.
#pragma once

#include "core/base/logger.h"
#include "core/device/stream.h"
#include "core/engine/option_store.h"
#include "core/engine/option_table.h"
#include "core/io/file/output_file.h"
#include "core/run/journal.h"
#include "gst/base/property.h"
#include "gst/base/statistics.h"
#include "gst/dsp/gstdspcontext.h"

namespace dsp::gst {

/// What gst-inspect-1.0 says of an element.
struct About {
  const char* name;
  const char* title;
  const char* classification;
  const char* purpose;
  bool has_statistics = true;
  /// Typical properties, for the manual.
  const char* usage = "";
};

struct NoSettings {};

/// Whether the program is gst-launch-1.0.
bool is_in_launcher();

class Element {
 public:
  /// The stock class to derive from. Sources and sinks hide this function with their own.
  static GType parent_type() { return GST_TYPE_ELEMENT; }
  /// Null unless `object` is one of our elements.
  static Element* of(gpointer object);

  Element(const Element&) = delete;
  Element& operator=(const Element&) = delete;
  virtual ~Element() = default;

  [[nodiscard]] GstElement* element() const { return element_; }
  /// What is logged here is posted on the bus, as warnings, infos and element messages.
  [[nodiscard]] const Logger& logger() const { return logger_; }
  /// Has the warnings and errors. It is the same object for the element's whole life.
  [[nodiscard]] const std::shared_ptr<Journal>& journal() const { return journal_; }
  [[nodiscard]] Statistics& statistics() { return statistics_; }
  /// Whether the user has set the property at that index of its table.
  [[nodiscard]] bool is_set(std::size_t index) const { return values_.current().at(index).has_value(); }
  /// Any thread may ask for these two: how far the element looks ahead, and the limit that it sets for the
  /// chains that pass through it.
  [[nodiscard]] double look_ahead_s() const { return look_ahead_s_; }
  /// The longest loss of frames that is bridged in this element's pipeline, from the start on.
  [[nodiscard]] double bridge_s() const { return bridge_s_; }
  [[nodiscard]] virtual std::optional<double> max_latency_s() const { return std::nullopt; }

 protected:
  /// `start` is called when the element goes up to `first_state`, and `stop` when it goes below it.
  explicit Element(GstElement* element, GstState first_state = GST_STATE_PAUSED);

  /// Both are called while no data flows. `stop` follows even a `start` that threw.
  virtual void start() = 0;
  virtual void stop() noexcept = 0;
  /// Whether this element makes lost or altered data an error in its whole pipeline. Any thread may ask.
  [[nodiscard]] virtual bool demands_strictness() const { return false; }
  /// Likewise, the `bridge_s` that the user has set on it.
  [[nodiscard]] virtual std::optional<double> demanded_bridge_s() const { return std::nullopt; }

  template <class Derived>
  static Derived& as(gpointer object) {
    return static_cast<Derived&>(*of(object));
  }
  template <class Class>
  static Class* parent_class(gpointer object) {
    return static_cast<Class*>(g_type_class_peek_parent(G_OBJECT_GET_CLASS(object)));
  }
  /// Adds a template named "src" or "sink", or "sink_%u" for request pads.
  static void add_pad_template(GstElementClass* type, GstPadDirection direction, const Owned<GstCaps>& caps,
                               GstPadPresence presence = GST_PAD_ALWAYS);
  static void add_pad_template(GstElementClass* type, const char* name, GstPadDirection direction,
                               const Owned<GstCaps>& caps, GstPadPresence presence = GST_PAD_ALWAYS);
  /// Adds a pad from the template of that name.
  GstPad* add_pad(const char* name);

  /// Runs `work`. If it throws, posts the error on the bus and returns false. Every callback from C that may
  /// throw must go through this.
  template <class Work>
  bool guarded(const Work& work) noexcept {
    try {
      work();
      return true;
    } catch (...) {
      post_current_error();
      return false;
    }
  }

  /// Whether this or another of our elements in the same pipeline has posted an error since it started.
  [[nodiscard]] bool has_pipeline_failed() const;

  void set_look_ahead(double seconds) { look_ahead_s_ = seconds; }

  /// In nanoseconds; 0 before the pipeline plays.
  [[nodiscard]] std::int64_t running_time() const;

  /// Finds the context on first use, which must be in `start`.
  [[nodiscard]] GstDspContext* context();
  [[nodiscard]] Stream& stream();

  /// The files that this element may replace without `overwrite`.
  [[nodiscard]] const std::shared_ptr<OwnFiles>& own_files() const { return own_files_; }
  [[nodiscard]] OptionStore& values() { return values_; }
  [[nodiscard]] const OptionStore& values() const { return values_; }

 private:
  friend struct ElementType;

  GstStateChangeReturn change_state(GstStateChange change);
  void prepare_run();
  /// Keeps every writer of this process from replacing the files that the properties name as inputs.
  void claim_parameter_files();
  void shut_down();
  void post_current_error() noexcept;

  GstElement* element_;
  GstState first_state_;
  std::atomic<bool> has_posted_error_ = false;
  std::atomic<double> look_ahead_s_ = 0;
  std::shared_ptr<Journal> journal_ = std::make_shared<Journal>();
  Logger logger_;
  OptionStore values_;
  Statistics statistics_;
  double bridge_s_ = 0;
  std::shared_ptr<OwnFiles> own_files_ = std::make_shared<OwnFiles>();
  std::vector<std::shared_ptr<const void>> claims_;
  Owned<GstDspContext> context_;
};

/// Combines a base class (`Kind`), such as `Sink` or `Transform`, with an element's description.
template <class Kind, class Description>
class Described : public Kind {
 public:
  using Settings = typename Description::Settings;
  static constexpr const About& about = Description::about;

  static const OptionTable<Settings>& options() {
    static const OptionTable<Settings> table = Description::options();
    return table;
  }

 protected:
  template <class... Arguments>
  explicit Described(Arguments... arguments) : Kind(arguments...) {}

  /// The defaults, overridden by what the user has set. A member `own_files` is filled in too. Throws if a
  /// property is set that has no effect with the other settings.
  [[nodiscard]] Settings settings() const {
    Settings settings = checked_settings_from(options(), this->values().current());
    if constexpr (requires { settings.own_files; }) settings.own_files = this->own_files();
    return settings;
  }
};

/// The GObject type of one element.
struct ElementType {
  About about;
  GType parent;
  std::vector<Option> options;
  std::function<void(GstElementClass*)> init_class;
  std::function<Element*(GstElement*)> make;

  /// Call it only before `main`. `register_elements` calls `describe` later, once GStreamer is initialised.
  static void add_describer(ElementType (*describe)()) noexcept;
  /// Registers the element. This object moves into the GType, and is never freed. Throws if the type's name
  /// is taken.
  [[nodiscard]] bool add_to(GstPlugin* plugin) &&;
};

/// Define one of these at namespace scope to add an element that is not a stage to the plugin.
template <class Complete>
struct ElementRegistration {
  ElementRegistration() noexcept { ElementType::add_describer(describe); }

  static ElementType describe() {
    return {Complete::about, Complete::parent_type(), options_of(Complete::options()), Complete::init_class,
            [](GstElement* element) -> Element* { return new Complete(element); }};
  }
};

/// Registers every element that has an `ElementRegistration`.
bool register_elements(GstPlugin* plugin);

}  // namespace dsp::gst
