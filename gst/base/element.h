// What all our elements share, and the one template that does the GObject work.
//
// A GObject of ours is a stock parent class that points to one C++ `Element`. Its description is a struct
// with `about`, a `Settings` type and `properties()`; filter.h, source.h and sink.h say what else each kind
// needs.
#pragma once

#include "core/base/logger.h"
#include "core/device/stream.h"
#include "core/io/file/output_file.h"
#include "gst/base/property.h"
#include "gst/base/statistics.h"
#include "gst/dsp/gstdspcontext.h"

GST_DEBUG_CATEGORY_EXTERN(gst_dsp_debug);
#define GST_CAT_DEFAULT gst_dsp_debug

namespace dsp::gst {

/// What gst-inspect-1.0 says of an element.
struct About {
  const char* name;
  const char* title;
  const char* classification;
  const char* purpose;
  bool has_statistics = true;
};

struct NoSettings {};

/// Whether the program is gst-launch-1.0.
bool is_in_launcher();

class Element {
 public:
  /// Kinds of elements hide this with their own.
  static GType parent_type() { return GST_TYPE_ELEMENT; }
  /// Null unless `object` is one of our elements.
  static Element* of(gpointer object);

  Element(const Element&) = delete;
  Element& operator=(const Element&) = delete;
  virtual ~Element() = default;

  [[nodiscard]] GstElement* element() const { return element_; }
  /// They become warnings, infos and element messages on the bus.
  [[nodiscard]] const Logger& logger() const { return logger_; }
  [[nodiscard]] Statistics& statistics() { return statistics_; }
  /// Whether the user has set the property at that index of its table.
  [[nodiscard]] bool is_set(std::size_t index) const { return values_.current().at(index).has_value(); }

 protected:
  /// The element runs from that state up.
  explicit Element(GstElement* element, GstState first_state = GST_STATE_PAUSED);

  /// Both are called while no data flows. `stop` follows even a `start` that threw.
  virtual void start() = 0;
  virtual void stop() noexcept = 0;

  template <class Derived>
  static Derived& as(gpointer object) {
    return static_cast<Derived&>(*of(object));
  }
  template <class Class>
  static Class* parent_class(gpointer object) {
    return static_cast<Class*>(g_type_class_peek_parent(G_OBJECT_GET_CLASS(object)));
  }
  /// It is named "src", "sink", or on request "sink_%u".
  static void add_pad_template(GstElementClass* type, GstPadDirection direction, const Owned<GstCaps>& caps,
                               GstPadPresence presence = GST_PAD_ALWAYS);
  static void add_pad_template(GstElementClass* type, const char* name, GstPadDirection direction,
                               const Owned<GstCaps>& caps, GstPadPresence presence = GST_PAD_ALWAYS);
  /// From the template of that name.
  GstPad* add_pad(const char* name);

  /// Every call from C that may throw goes through this. An exception becomes an error on the bus, and false.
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

  /// In nanoseconds; 0 before the pipeline plays.
  [[nodiscard]] std::int64_t running_time() const;

  /// Finds the context on first use, which must be in `start`.
  [[nodiscard]] GstDspContext* context();
  [[nodiscard]] Stream& stream();

  /// The files that this element may replace without `overwrite`.
  [[nodiscard]] const std::shared_ptr<OwnFiles>& own_files() const { return own_files_; }
  [[nodiscard]] PropertyValues& values() { return values_; }
  [[nodiscard]] const PropertyValues& values() const { return values_; }

 private:
  friend struct ElementType;

  GstStateChangeReturn change_state(GstStateChange change);
  void shut_down();
  void post_current_error() noexcept;

  GstElement* element_;
  GstState first_state_;
  std::atomic<bool> has_posted_error_ = false;
  Logger logger_;
  PropertyValues values_;
  Statistics statistics_;
  std::shared_ptr<OwnFiles> own_files_ = std::make_shared<OwnFiles>();
  Owned<GstDspContext> context_;
};

/// Joins a kind of element with a description.
template <class Kind, class Description>
class Described : public Kind {
 public:
  using Settings = typename Description::Settings;
  static constexpr const About& about = Description::about;

  static const Properties<Settings>& properties() {
    static const Properties<Settings> table = Description::properties();
    return table;
  }

 protected:
  template <class... Arguments>
  explicit Described(Arguments... arguments) : Kind(arguments...) {}

  /// The defaults, with what the user has set. A member `own_files` is filled in too.
  [[nodiscard]] Settings settings() const {
    Settings settings{};
    if constexpr (requires { settings.own_files; }) settings.own_files = this->own_files();
    const PropertyValues::Values values = this->values().current();
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (values[index]) properties()[index].apply(settings, *values[index]);
    }
    return settings;
  }

  /// Throws if a property was given a value that these settings would ignore.
  void check_conditions(const Settings& settings) const {
    const PropertyValues::Values values = this->values().current();
    for (std::size_t index = 0; const Property<Settings>& property : properties()) {
      const auto& value = values[index++];
      if (property.holds && value &&
          gst_value_compare(value->get(), property.info.initial.get()) != GST_VALUE_EQUAL &&
          !property.holds(settings))
        fail(ErrorCode::settings, "{} has no effect without {}; set that, or leave it out",
             property.info.name, property.condition);
    }
  }
};

/// The GObject type of one element.
struct ElementType {
  About about;
  GType parent;
  std::vector<PropertyInfo> properties;
  void (*init_class)(GstElementClass*);
  Element* (*make)(GstElement*);

  /// Has `register_elements` call `describe`, once GStreamer is ready for that.
  static void enlist(const ElementType& (*describe)()) noexcept;
  [[nodiscard]] GType register_type() const;
};

/// One of these at namespace scope adds an element to the plugin.
template <class Complete>
struct Registration {
  Registration() noexcept { ElementType::enlist(describe); }

  static const ElementType& describe() {
    static const ElementType type = [] {
      std::vector<PropertyInfo> properties;
      for (const auto& property : Complete::properties()) properties.push_back(property.info);
      return ElementType{Complete::about, Complete::parent_type(), std::move(properties),
                         Complete::init_class,
                         [](GstElement* element) -> Element* { return new Complete(element); }};
    }();
    return type;
  }
};

gboolean register_elements(GstPlugin* plugin);

}  // namespace dsp::gst
