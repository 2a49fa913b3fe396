// gst-dsp-sort: sorts the spikes of a recording into a folder for Phy.
#include <fmt/format.h>

#include <chrono>

#include "core/base/interruption.h"
#include "core/base/os/signals.h"
#include "core/run/check/choose_device.h"
#include "core/run/device_options.h"
#include "core/run/file_source.h"
#include "core/run/programs/programs.h"
#include "core/run/sorting_run.h"
#include "core/run/source_options.h"

namespace dsp::programs {
namespace {

constexpr const char* sort_usage = R"(usage: gst-dsp-sort RECORDING FOLDER [PROPERTY=VALUE...]

Sorts the spikes of RECORDING, which is anything that dspfilesrc reads. FOLDER gets the files for Phy, quality metrics,
labels and report.html. It needs no settings, unless the recording has no header:

  gst-dsp-sort run_g0 sorted/
  gst-dsp-sort tetrode.dat sorted/ channels=4 rate=30000 gain=0.195

  backend=cpu     compute on cpu, cuda, hip or vulkan; the default is the best that there is
  threads=N       use at most N threads of the CPU
  overwrite=true  replace an earlier sorting in FOLDER, unless it has been curated
  PROPERTY=VALUE  any other property of dspfilesrc (such as stream-name, probe-file, start and stop), dspsort or
                  dspcontext. gst-inspect-1.0 lists and explains them, as in: gst-inspect-1.0 dspsort
  --help          print this
)";

struct Interrupted {};

void print_line(std::FILE* to, const std::string& line) {
  std::fprintf(to, "%s\n", printable(line).c_str());
  std::fflush(to);
}

struct RunSettings {
  std::int64_t block_frames = 0;
  bool shows_progress = true, overwrite = false;
};

void sort_recording(const std::string& recording, const std::string& folder, Arguments properties) {
  const auto start = std::chrono::steady_clock::now();
  const OptionTable<RunSettings> run_options{block_frames_option<RunSettings>(),
                                             progress_option<RunSettings>(), overwrite_option<RunSettings>()};
  const StageInfo& stage = stage_named("dspsort");
  ElementSettings reader{"dspfilesrc", options_of(file_options())},
      context{"dspcontext", options_of(device_options())}, sorter{stage.name, stage.options},
      run{"", options_of(run_options)};
  reader.set_if_known("location", recording);
  if (const std::string band = spike_band_of(recording); !band.empty())
    reader.set_if_known("stream-name", band);
  for (const std::string& word : properties) {
    const std::size_t sign = word.find('=');
    if (sign == std::string::npos)
      fail(ErrorCode::settings, "{} is not PROPERTY=VALUE; see gst-dsp-sort --help", word);
    const std::string name = word.substr(0, sign), text = word.substr(sign + 1);
    if (name == "location") fail(ErrorCode::settings, "location is given already, as RECORDING");
    const auto takes_it = [&](ElementSettings* element) { return element->set_if_known(name, text); };
    if (std::ranges::none_of(std::array{&reader, &context, &sorter, &run}, takes_it))
      fail(ErrorCode::settings,
           "{} is no property of the reader, the sorter or the device; see gst-dsp-sort --help", name);
  }

  const auto wanted = settings_from(run_options, run.values);
  const auto choice = settings_from(device_options(), context.values);
  SortingJob job{.open = std::bind_front(open_file, checked_settings_from(file_options(), reader.values)),
                 .sources = {reader, context},
                 .stages = {{&stage, "dspsort0", sorter.values}},
                 .folder = folder,
                 .overwrite = wanted.overwrite,
                 .block_frames = wanted.block_frames};
  job.playback.bridge_s = choice.bridge_s;
  if (wanted.shows_progress) job.playback.show_progress = std::bind_front(print_line, stderr);
  job.check();
  const std::shared_ptr<Device> device =
      choose_device(choice, {std::bind_front(print_line, stderr), std::bind_front(print_line, stderr)});
  print_line(stdout, fmt::format("computing with backend={} on {}", name_of(device->info().backend),
                                 device->info().name));
  const double signal_s =
      job.run(device->stream(choice.stream),
              {.warn = [](const std::string& words) { print_line(stderr, "warning: " + words); },
               .inform = std::bind_front(print_line, stdout),
               .is_strict = choice.is_strict});
  const double taken_s = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  print_line(stdout, fmt::format("{:.1f} times real time ({:.2f} s of signal in {:.2f} s)",
                                 signal_s / taken_s, signal_s, taken_s));
  print_line(stdout, fmt::format("see {}", (job.folder / "report.html").string()));
}

}  // namespace

int sort(Arguments arguments) {
  const bool wants_help = std::ranges::count(arguments, "--help") + std::ranges::count(arguments, "-h") > 0;
  if (wants_help || arguments.size() < 2) {
    std::fputs(sort_usage, wants_help ? stdout : stderr);
    return wants_help ? 0 : 2;
  }
  os::catch_ending_signals();
  const InterruptionScope interruptible([] {
    if (os::is_asked_to_end()) throw Interrupted{};
  });
  try {
    const std::string &recording = arguments[0], &folder = arguments[1];
    if (recording.starts_with("--") || folder.starts_with("--"))
      fail(ErrorCode::settings, "it has no options but --help; give RECORDING and FOLDER first");
    const std::size_t sign = folder.find_first_not_of("abcdefghijklmnopqrstuvwxyz-");
    if (sign > 0 && sign < folder.size() && folder[sign] == '=' && folder.find('/') == std::string::npos)
      fail(ErrorCode::settings, "FOLDER is missing before {0}; for a folder of that name, write ./{0}",
           folder);
    sort_recording(recording, folder, arguments.subspan(2));
    return 0;
  } catch (const Interrupted&) {
    print_line(stderr, "gst-dsp-sort: interrupted");
    os::end_as_asked();
  } catch (const std::exception& error) {
    print_line(stderr, std::string("gst-dsp-sort: ") + error.what());
  }
  return 1;
}

}  // namespace dsp::programs
