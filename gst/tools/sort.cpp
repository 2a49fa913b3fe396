// gst-dsp-sort: sorts the spikes of a recording into a folder for Phy.
#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <set>
#include <vector>

#include "core/io/open_recording.h"
#include "core/io/writer.h"
#include "gst/dsp/caps_rate.h"
#include "gst/dsp/gstdspcontext.h"

namespace {

using namespace dsp;
using namespace dsp::gst;

constexpr const char* sort_usage = R"(usage: gst-dsp-sort RECORDING FOLDER [PROPERTY=VALUE...]

Sorts the spikes of RECORDING, which is anything that dspfilesrc reads. FOLDER gets the files for Phy, quality metrics,
labels and report.html. It needs no settings, unless the recording has no header:

  gst-dsp-sort run_g0 sorted/
  gst-dsp-sort tetrode.dat sorted/ channels=4 rate=30000 gain=0.195

  backend=cpu     compute on cpu, cuda or vulkan; the default is the best that there is
  threads=N       use at most N threads of the CPU
  overwrite=true  replace an earlier sorting in FOLDER, unless it has been curated
  PROPERTY=VALUE  any other property of dspfilesrc (such as stream-name, probe-file, start and stop), dspsort or
                  dspcontext. gst-inspect-1.0 lists and explains them, as in: gst-inspect-1.0 dspsort
  --help          print this
)";

/// The signal that asks the program to end, or 0.
std::atomic<int> ending_signal = 0;

void note_signal(int number) {
  ending_signal = number;
  // A second one ends the program at once.
  std::ignore = std::signal(number, SIG_DFL);
}

/// Replaces control characters, so that a name from a file cannot send escape sequences to the terminal.
void print_line(std::FILE* to, std::string line) {
  std::ranges::replace_if(line, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, '?');
  std::fprintf(to, "%s\n", line.c_str());
  std::fflush(to);
}

/// Loads the plugin that was installed or built with this program, unless GStreamer has found one.
void find_plugin() {
  const char* const program = gst_get_main_executable_path();
  for (const char* place : {"../" DSP_LIBDIR "/gstreamer-1.0", "../elements"}) {
    if (!program || own(gst_element_factory_find("dspcontext"))) return;
    own(gst_plugin_load_file((std::filesystem::path(program).parent_path() / place / "libgstdsp.so").c_str(),
                             nullptr));
  }
}

std::string possible_values(GParamSpec* spec) {
  if (G_IS_PARAM_SPEC_BOOLEAN(spec)) return "true or false";
  if (G_IS_PARAM_SPEC_DOUBLE(spec)) return "a number";
  if (!G_IS_PARAM_SPEC_ENUM(spec)) return "a whole number";
  std::string names;
  const GEnumClass* choices = G_PARAM_SPEC_ENUM(spec)->enum_class;
  for (const GEnumValue& choice : std::span(choices->values, choices->n_values))
    names += fmt::format("{}{}", names.empty() ? "one of " : ", ", choice.value_nick);
  return names;
}

/// Returns whether the element has that property.
bool set_if_present(GstElement* element, const std::string& name, const std::string& text) {
  GParamSpec* spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), name.c_str());
  if (!spec || spec->owner_type != G_OBJECT_TYPE(element) || (spec->flags & G_PARAM_WRITABLE) == 0)
    return false;
  if (G_IS_PARAM_SPEC_STRING(spec)) {
    g_object_set(element, name.c_str(), text.c_str(), nullptr);
    return true;
  }
  GValue value = G_VALUE_INIT;
  g_value_init(&value, spec->value_type);
  if (text.empty() || !gst_value_deserialize(&value, text.c_str()))
    fail(ErrorCode::settings, "{}={} must be {}", name, text, possible_values(spec));
  g_object_set_property(G_OBJECT(element), name.c_str(), &value);
  return true;
}

/// Of several streams, the only one that has electrodes and a rate that shows spikes. Otherwise it is empty,
/// and the source says which streams there are.
std::string spike_band_of(const std::filesystem::path& recording) {
  constexpr double min_rate_hz = 10000;
  std::vector<std::string> names;
  try {
    const std::vector<FoundStream> streams = find_streams(recording);
    if (streams.size() == 1) return "";
    for (const FoundStream& stream : streams) {
      const Signal signal = open_stream(stream, {}, {})->signal();
      if (signal.rate.hz() >= min_rate_hz && std::ranges::any_of(signal.table, &Channel::is_electrode))
        names.push_back(stream.name);
    }
  } catch (const Error&) {
    return "";
  }
  return names.size() == 1 ? names[0] : "";
}

class SortingRun {
 public:
  SortingRun(const char* recording, const char* folder) : folder_(folder) {
    g_object_set(source_, "location", recording, "stream-name", spike_band_of(recording).c_str(), nullptr);
    g_object_set(sink_, "location", folder, "file-type", static_cast<int>(EventFile::phy), nullptr);
    gst_element_link_many(source_, context_, sorter_, queue_, sink_, nullptr);
  }
  SortingRun(const SortingRun&) = delete;
  SortingRun& operator=(const SortingRun&) = delete;
  ~SortingRun() { gst_element_set_state(pipeline_.get(), GST_STATE_NULL); }

  void set(std::string_view argument) {
    const std::size_t sign = argument.find('=');
    if (sign == std::string_view::npos)
      fail(ErrorCode::settings, "{} is not PROPERTY=VALUE; see gst-dsp-sort --help", argument);
    const std::string name(argument.substr(0, sign)), text(argument.substr(sign + 1));
    if (name == "location") fail(ErrorCode::settings, "location is given already, as RECORDING");
    bool is_known = name == "overwrite" && set_if_present(sink_, name, text);
    for (GstElement* element : {source_, context_, sorter_}) is_known |= set_if_present(element, name, text);
    if (!is_known)
      fail(ErrorCode::settings,
           "{} is no property of dspfilesrc, dspsort or dspcontext; see gst-dsp-sort --help", name);
  }

  void run() {
    const auto start = std::chrono::steady_clock::now();
    // The pipeline would refuse too, but only after it has opened the GPU.
    gboolean overwrites = FALSE;
    g_object_get(sink_, "overwrite", &overwrites, nullptr);
    if (folder_.empty()) fail(ErrorCode::settings, "FOLDER is empty; give it a name");
    check_event_destination({"", folder_, overwrites != FALSE}, EventFile::phy);

    gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
    for (bool has_ended = false; !has_ended;) {
      if (ending_signal != 0) abandon();
      const auto message = own(gst_bus_timed_pop(bus_.get(), 50 * GST_MSECOND));
      has_ended = message && take(message.get());
    }
    const double taken_s = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    const double signal_s = seconds_read();
    print_line(stdout, fmt::format("{:.1f} times real time ({:.2f} s of signal in {:.2f} s)",
                                   signal_s / taken_s, signal_s, taken_s));
    print_line(stdout, fmt::format("see {}", (folder_ / "report.html").string()));
  }

 private:
  GstElement* add(const char* factory) {
    GstElement* element = gst_element_factory_make(factory, nullptr);
    if (!element) {
      fail(ErrorCode::not_found,
           "GStreamer does not find {}; set GST_PLUGIN_PATH to the folder of its plugin", factory);
    }
    gst_bin_add(GST_BIN(pipeline_.get()), element);
    return element;
  }

  static std::string words_of(GstMessage* message, decltype(&gst_message_parse_error) parse) {
    GError* error = nullptr;
    parse(message, &error, nullptr);
    return own(error)->message;
  }

  /// Returns whether the run has ended well, and throws if it has failed.
  bool take(GstMessage* message) {
    switch (GST_MESSAGE_TYPE(message)) {
      case GST_MESSAGE_ERROR:
        fail(ErrorCode::settings, "{}", words_of(message, gst_message_parse_error));
      case GST_MESSAGE_WARNING:
        // Each element that a gap passes says the same of it.
        if (const auto [words, is_new] = warnings_.insert(words_of(message, gst_message_parse_warning));
            is_new)
          print_line(stderr, "warning: " + *words);
        break;
      case GST_MESSAGE_INFO:
        print_line(stdout, words_of(message, gst_message_parse_info));
        break;
      case GST_MESSAGE_HAVE_CONTEXT:
        print_device(message);
        break;
      default:
        break;
    }
    return GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS;
  }

  static void print_device(GstMessage* message) {
    GstContext* shared = nullptr;
    gst_message_parse_have_context(message, &shared);
    const auto context = own(gst_dsp_context_from_context(own(shared).get()));
    if (!context) return;
    const GEnumValue* backend =
        g_enum_get_value(static_cast<GEnumClass*>(g_type_class_ref(GST_TYPE_DSP_BACKEND)),
                         gst_dsp_context_get_backend(context.get()));
    print_line(stdout, fmt::format("computing with backend={} on {}", backend->value_nick,
                                   gst_dsp_context_get_device_name(context.get())));
  }

  [[nodiscard]] double seconds_read() const {
    GstStructure* statistics = nullptr;
    g_object_get(source_, "statistics", &statistics, nullptr);
    guint64 frames = 0;
    gst_structure_get_uint64(own(statistics).get(), "frames", &frames);
    const auto caps = own(gst_pad_get_current_caps(own(gst_element_get_static_pad(source_, "src")).get()));
    return caps
               ? rate_of(gst_caps_get_structure(caps.get(), 0), {}).seconds(static_cast<std::int64_t>(frames))
               : 0;
  }

  /// Stops only the sink, which removes its files. The sorter may be minutes from the end of its learning.
  void abandon() {
    gst_element_set_state(sink_, GST_STATE_NULL);
    // The sink finishes a folder that it has begun to close, and then says what that holds.
    while (const auto message = own(gst_bus_pop_filtered(bus_.get(), GST_MESSAGE_INFO))) take(message.get());
    print_line(stderr, "gst-dsp-sort: interrupted");
    std::ignore = std::raise(ending_signal);
  }

  std::filesystem::path folder_;
  Owned<GstElement> pipeline_ = own(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr))));
  Owned<GstBus> bus_ = own(gst_element_get_bus(pipeline_.get()));
  GstElement *source_ = add("dspfilesrc"), *context_ = add("dspcontext"), *sorter_ = add("dspsort"),
             *queue_ = add("queue"), *sink_ = add("dspeventsink");
  std::set<std::string> warnings_;
};

/// Returns the exit status.
int sort_recording(const std::vector<std::string>& words) {
  const bool wants_help = std::ranges::count(words, "--help") + std::ranges::count(words, "-h") > 0;
  if (wants_help || words.size() < 2) {
    std::fputs(sort_usage, wants_help ? stdout : stderr);
    return wants_help ? 0 : 2;
  }
  if (words[0].starts_with("--") || words[1].starts_with("--"))
    fail(ErrorCode::settings, "it has no options but --help; give RECORDING and FOLDER first");
  if (g_regex_match_simple("^[a-z-]+=[^/]*$", words[1].c_str(), G_REGEX_RAW, {}))
    fail(ErrorCode::settings, "FOLDER is missing before {0}; for a folder of that name, write ./{0}",
         words[1]);
  g_set_prgname("gst-dsp-sort");
  gst_init(nullptr, nullptr);
  find_plugin();
  SortingRun run(words[0].c_str(), words[1].c_str());
  for (const std::string& word : std::span(words).subspan(2)) run.set(word);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // One that is ignored, as under nohup, stays so.
    if (std::signal(number, note_signal) == SIG_IGN) std::ignore = std::signal(number, SIG_IGN);
  }
  run.run();
  return 0;
}

}  // namespace

int main(int count, char** arguments) {
  try {
    return sort_recording({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    print_line(stderr, std::string("gst-dsp-sort: ") + error.what());
    return 1;
  }
}
