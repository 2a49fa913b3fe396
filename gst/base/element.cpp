#include "gst/base/element.h"

#include <algorithm>
#include <cstdio>
#include <future>
#include <map>
#include <set>

#include "core/base/os/arguments.h"
#include "core/base/os/process.h"
#include "core/io/formats/sidecar.h"
#include "core/run/provenance.h"
#include "core/signal/losses.h"
#include "gst/base/peers.h"
#include "gst/dsp/context.h"
#include "gst/dsp/context_search.h"
#include "gst/dsp/errors.h"

namespace dsp::gst {
namespace {

/// The qdata key under which a GObject stores its `Element`, and a GType its `ElementType`.
GQuark link() {
  static const GQuark quark = g_quark_from_static_string("gst-dsp-element");
  return quark;
}

[[maybe_unused]] GstDebugCategory* debug_category() {
  static GstDebugCategory* const category = [] {
    GstDebugCategory* made = nullptr;
    GST_DEBUG_CATEGORY_INIT(made, "dsp", 0, "Multichannel signal processing");
    return made;
  }();
  return category;
}

const ElementType& type_of(gpointer type_class) {
  return *static_cast<const ElementType*>(g_type_get_qdata(G_TYPE_FROM_CLASS(type_class), link()));
}

std::vector<ElementType (*)()>& describers() {
  static std::vector<ElementType (*)()> list;
  return list;
}

Logger::Listener poster(GstElement* element, decltype(&gst_message_new_warning) new_message) {
  return [element, new_message](const std::string& words) {
    const auto valid = own(g_utf8_make_valid(words.c_str(), -1));
    const auto notice = own(g_error_new_literal(GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED, valid.get()));
    // For an info message, gst-launch-1.0 prints only the debug details.
    const gchar* details = new_message == gst_message_new_info ? valid.get() : nullptr;
    gst_element_post_message(element, new_message(GST_OBJECT(element), notice.get(), details));
  };
}

/// With -q, which output to standard output needs, gst-launch-1.0 hides all warnings.
bool is_launcher_quiet() {
  static const bool is_quiet =
      is_in_launcher() && std::ranges::any_of(os::program_arguments(), [](const std::string& word) {
        return word == "--quiet" || g_regex_match_simple("^-[a-zA-Z]*q[a-zA-Z]*$", word.c_str(), {}, {});
      });
  return is_quiet;
}

/// Prints a warning on standard error in gst-launch-1.0's form, unless it has just been printed.
void print_once(GstElement* element, const std::string& words) {
  constexpr std::size_t max_remembered = 10000;
  static std::mutex lock;
  static std::set<std::string> printed;
  const auto path = own(gst_object_get_path_string(GST_OBJECT(element)));
  const std::scoped_lock locked(lock);
  if (printed.size() > max_remembered) printed.clear();
  if (printed.insert(words).second)
    std::fprintf(stderr, "WARNING: from element %s: %s\n", path.get(), words.c_str());
}

Logger::Listener warner(GstElement* element, const std::shared_ptr<Journal>& journal) {
  return [element, journal, post = poster(element, gst_message_new_warning)](const std::string& words) {
    journal->add({name_of(element), words});
    if (is_launcher_quiet()) print_once(element, words);
    post(words);
  };
}

/// Whether `element` is the first to say these words, of all that share its source.
bool is_first_to_say(GstElement* element, const std::string& words) {
  using Speakers = std::map<std::string, const GstElement*>;
  constexpr std::size_t max_remembered = 1000;
  static const GQuark key = g_quark_from_static_string("gst-dsp-speakers");
  static std::mutex lock;
  const Elements feeders = elements_up_from(element);
  GObject* source = G_OBJECT(feeders.back().get());
  const std::scoped_lock locked(lock);
  if (!g_object_get_qdata(source, key))
    g_object_set_qdata_full(source, key, new Speakers,
                            [](gpointer dead) { delete static_cast<Speakers*>(dead); });
  Speakers& speakers = *static_cast<Speakers*>(g_object_get_qdata(source, key));
  if (speakers.size() > max_remembered) speakers.clear();
  return speakers.emplace(words, element).first->second == element;
}

/// Each branch behind a tee keeps the warning for its sidecars, but only one posts it.
Logger::Listener sharing_warner(GstElement* element, const std::shared_ptr<Journal>& journal) {
  return [element, journal, warn = warner(element, journal)](const std::string& words) {
    is_first_to_say(element, words) ? warn(words) : journal->add({name_of(element), words});
  };
}

/// Posts an element message with the name of the element's factory, such as "dspstats".
void post_report(GstElement* element, const Report& report) {
  GValue values = G_VALUE_INIT;
  gst_value_array_init(&values, report.values.size());
  GValue item = G_VALUE_INIT;
  g_value_init(&item, G_TYPE_DOUBLE);
  for (const double value : report.values) {
    g_value_set_double(&item, value);
    gst_value_array_append_value(&values, &item);
  }
  GstStructure* fields =
      gst_structure_new(type_of(G_OBJECT_GET_CLASS(element)).about.name, "frame", G_TYPE_INT64,
                        gint64{report.frame}, "time", G_TYPE_DOUBLE, report.time_s, nullptr);
  gst_structure_take_value(fields, "values", &values);
  gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), fields));
}

/// Waits for gst-launch-1.0's main loop to run. The program quits that loop on an error, and hangs if the
/// error comes before the loop has started.
void await_launcher() {
  if (!is_in_launcher() || os::is_main_thread()) return;
  auto* running = new std::promise<void>;
  const std::future<void> has_run = running->get_future();
  g_idle_add_once(
      [](gpointer promise) {
        std::unique_ptr<std::promise<void>>(static_cast<std::promise<void>*>(promise))->set_value();
      },
      running);
  // The timeout covers the case that the loop has already ended.
  has_run.wait_for(std::chrono::seconds(2));
}

}  // namespace

bool is_in_launcher() { return g_get_prgname() && g_str_has_prefix(g_get_prgname(), "gst-launch"); }

Element* Element::of(gpointer object) {
  return object ? static_cast<Element*>(g_object_get_qdata(G_OBJECT(object), link())) : nullptr;
}

Element::Element(GstElement* element, GstState first_state)
    : element_(element),
      first_state_(first_state),
      logger_{warner(element, journal_), poster(element, gst_message_new_info),
              std::bind_front(post_report, element), sharing_warner(element, journal_)} {}

void Element::add_pad_template(GstElementClass* type, GstPadDirection direction, const Owned<GstCaps>& caps,
                               GstPadPresence presence) {
  const char* name = direction == GST_PAD_SRC ? "src" : presence == GST_PAD_REQUEST ? "sink_%u" : "sink";
  add_pad_template(type, name, direction, caps, presence);
}

void Element::add_pad_template(GstElementClass* type, const char* name, GstPadDirection direction,
                               const Owned<GstCaps>& caps, GstPadPresence presence) {
  GST_MINI_OBJECT_FLAG_SET(caps.get(), GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template(type, gst_pad_template_new(name, direction, presence, caps.get()));
}

GstPad* Element::add_pad(const char* name) {
  GstPad* pad = gst_pad_new_from_template(gst_element_get_pad_template(element_, name), name);
  gst_element_add_pad(element_, pad);
  return pad;
}

std::int64_t Element::running_time() const {
  const GstClockTime now = gst_element_get_current_running_time(element_);
  return GST_CLOCK_TIME_IS_VALID(now) ? static_cast<std::int64_t>(now) : 0;
}

GstDspContext* Element::context() {
  if (!context_) context_ = find_context(element_, logger_);
  return context_.get();
}

Stream& Element::stream() { return stream_of(context()); }

GstStateChangeReturn Element::change_state(GstStateChange change) {
  const GstState from = GST_STATE_TRANSITION_CURRENT(change), to = GST_STATE_TRANSITION_NEXT(change);
  const bool starts = from < first_state_ && to >= first_state_;
  const bool stops = from >= first_state_ && to < first_state_;
  const bool is_ready = !starts || guarded([&] {
    prepare_run();
    start();
  });
  const GstStateChangeReturn result =
      is_ready ? parent_class<GstElementClass>(element_)->change_state(element_, change)
               : GST_STATE_CHANGE_FAILURE;
  if (stops || (starts && result == GST_STATE_CHANGE_FAILURE)) shut_down();
  return result;
}

void Element::prepare_run() {
  has_posted_error_ = false;
  journal_->clear();
  statistics_.reset();
  logger_.is_strict = std::ranges::any_of(elements_in_pipeline(element_), [](const auto& other) {
    return of(other.get()) && of(other.get())->demands_strictness();
  });
  std::optional<double> shortest_s;
  for (const auto& other : elements_in_pipeline(element_)) {
    if (const auto wanted_s = of(other.get()) ? of(other.get())->demanded_bridge_s() : std::nullopt)
      shortest_s = std::min(*wanted_s, shortest_s.value_or(*wanted_s));
  }
  bridge_s_ = shortest_s.value_or(usual_bridge_s);
  values_.start();
  claim_parameter_files();
}

void Element::claim_parameter_files() {
  const OptionValues values = values_.current();
  for (std::size_t index = 0; index < values.size(); ++index) {
    const auto* path = values[index] ? std::get_if<std::string>(&*values[index]) : nullptr;
    if (!path || path->empty() || !names_parameter_file(values_.options()[index].name)) continue;
    claims_.push_back(claim_input(*path));
    // Of a folder, such as a sorter's, any file may be read that is not an output of ours.
    constexpr std::size_t max_entries = 1000;
    for (const std::filesystem::path& entry : folder_entries(*path, max_entries)) {
      if (extension_of(entry) != ".json" && !exists_at(sidecar_path(entry)))
        claims_.push_back(claim_input(entry));
    }
    warn_if_cut_short(*path, logger_);
  }
}

void Element::shut_down() {
  stop();
  claims_.clear();
  values_.stop();
  context_.reset();
}

bool Element::has_pipeline_failed() const {
  return std::ranges::any_of(elements_in_pipeline(element_), [](const auto& other) {
    return of(other.get()) && of(other.get())->has_posted_error_;
  });
}

void Element::post_current_error() noexcept {
  has_posted_error_ = true;
  const auto error = current_error();
  GST_CAT_WARNING_OBJECT(debug_category(), element_, "error: %s", error->message);
  journal_->add({name_of(element_), fmt::format("error: {}", error->message)});
  journal_->set_cut_short(true);
  await_launcher();
  gst_element_post_message(element_, gst_message_new_error(GST_OBJECT(element_), error.get(), nullptr));
}

void ElementType::add_describer(ElementType (*describe)()) noexcept { describers().push_back(describe); }

bool ElementType::add_to(GstPlugin* plugin) && {
  const GClassInitFunc init_type = [](gpointer type_class, gpointer) {
    const ElementType& type = type_of(type_class);
    GObjectClass* object_class = G_OBJECT_CLASS(type_class);
    object_class->get_property = [](GObject* object, guint id, GValue* value, GParamSpec* spec) {
      if (spec->value_type == GST_TYPE_STRUCTURE)
        return g_value_take_boxed(value, Element::of(object)->statistics_.structure().release());
      const OptionStore& values = Element::of(object)->values_;
      copy_option_value(values.options()[id - 1], values.get(id - 1), value);
    };
    object_class->set_property = [](GObject* object, guint id, const GValue* value, GParamSpec*) {
      Element& self = *Element::of(object);
      try {
        self.values_.set(id - 1, to_option_value(self.values_.options()[id - 1], *value));
      } catch (...) {
        self.logger_.warn(current_error()->message);
      }
    };
    guint id = 0;
    for (const Option& option : type.options)
      g_object_class_install_property(object_class, ++id, new_param_spec(option));
    if (type.about.has_statistics) {
      g_object_class_install_property(
          object_class, ++id,
          g_param_spec_boxed("statistics", "statistics",
                             "For monitoring: the numbers of blocks, frames, gaps and missing-frames that "
                             "the element has received, or that a source has produced, and of the "
                             "bridged-frames that it has made up. In a live stream, lag "
                             "is how many seconds the latest block was behind the clock",
                             GST_TYPE_STRUCTURE,
                             static_cast<GParamFlags>(G_PARAM_READABLE | G_PARAM_STATIC_STRINGS)));
    }

    GstElementClass* element_class = GST_ELEMENT_CLASS(type_class);
    element_class->change_state = [](GstElement* element, GstStateChange change) {
      return Element::of(element)->change_state(change);
    };
    gst_element_class_set_static_metadata(element_class, type.about.title, type.about.classification,
                                          type.about.purpose, "The gst-dsp authors");
    if (*type.about.usage) gst_element_class_add_static_metadata(element_class, "usage", type.about.usage);
    type.init_class(element_class);
  };
  const GInstanceInitFunc init_instance = [](GTypeInstance* instance, gpointer type_class) {
    const ElementType& type = type_of(type_class);
    Element* self = type.make(GST_ELEMENT(instance));
    self->values_.describe(type.options);
    g_object_set_qdata_full(G_OBJECT(instance), link(), self,
                            [](gpointer dead) { delete static_cast<Element*>(dead); });
  };

  // GStreamer names instances after their type: those of GstDspiir are dspiir0, dspiir1 and so on.
  std::string name = fmt::format("Gst{}", about.name);
  name[3] = g_ascii_toupper(name[3]);
  if (g_type_from_name(name.c_str()))
    fail(ErrorCode::settings, "there is an element {} already; rename one of the two, or remove it",
         about.name);
  GTypeQuery sizes;
  g_type_query(parent, &sizes);
  const GType type = g_type_register_static_simple(parent, name.c_str(), sizes.class_size, init_type,
                                                   sizes.instance_size, init_instance, {});
  const char* const factory_name = about.name;
  g_type_set_qdata(type, link(), new ElementType(std::move(*this)));
  return gst_element_register(plugin, factory_name, GST_RANK_NONE, type);
}

bool register_elements(GstPlugin* plugin) {
  return std::ranges::all_of(describers(), [&](const auto describe) { return describe().add_to(plugin); });
}

}  // namespace dsp::gst
