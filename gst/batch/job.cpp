#include "gst/batch/job.h"

#include "core/base/os/signals.h"
#include "core/base/text.h"
#include "core/io/file/output_file.h"
#include "core/io/formats/sidecar.h"
#include "core/io/history/secrets.h"
#include "core/run/provenance.h"
#include "gst/batch/picture.h"
#include "gst/batch/player.h"

namespace dsp::batch {
namespace {

namespace fs = std::filesystem;
using Status = Outcome::Status;
using State = Record::State;

/// A child's lines start so.
constexpr std::string_view warning_mark = "warning: ";
constexpr std::size_t max_warnings = 100;

/// As a record keeps it.
std::string as_recorded(const std::string& text) { return utf8(code_points(text)); }

/// The files that an element reads, other than the job's recording.
std::vector<fs::path> inputs_of(const Item& item) {
  TextProperties texts;
  for (const auto& [name, value] : item.properties) texts[name] = value;
  std::vector<fs::path> inputs = inputs_named_by(texts);
  const std::string location = item.is_sink() ? "" : texts["location"];
  if (location.empty()) return inputs;
  inputs.emplace_back(location);
  try {
    if (item.word == "dspeventsrc")
      std::ranges::copy(files_of_events(location, texts["stream-name"]), std::back_inserter(inputs));
    if (item.word == "dspfilesrc")
      std::ranges::copy(choose_stream(find_streams(location), location, texts["stream-name"]).files,
                        std::back_inserter(inputs));
  } catch (const std::runtime_error&) {
    // The job will fail, and say why.
    return inputs;
  }
  return inputs;
}

/// The first name that the two do not have alike.
std::optional<std::string> first_difference(const Stamps& some, const Stamps& others) {
  const auto [one, other] = std::ranges::mismatch(some, others);
  if (one == some.end()) return other == others.end() ? std::nullopt : std::optional(other->first);
  return other == others.end() ? one->first : std::min(one->first, other->first);
}

}  // namespace

int status_of_work(const std::function<void()>& work) {
  try {
    work();
    return 0;
  } catch (const std::exception& error) {
    print(stderr, fmt::format("{}{}", error_mark, error.what()));
    return 1;
  }
}

Job::Job(const Command& command, const Recipe& recipe, Target target, const std::string& name)
    : target_(std::move(target)),
      folder_(command.folder / name),
      overwrite_(command.overwrite),
      line_(recipe.line()),
      outcome_{name} {
  fill_in(line_, {{"output", recipe.output_for(name, target_.format)},
                  {"name", name},
                  {"stem", target_.stem},
                  {"recording", target_.location},
                  {"folder", target_.folder}});
  if (!target_.select.empty()) line_[0].set("select", target_.select);
  line_[0].set("stream-name", "");
  Line essence = without_secrets(line_);
  for (Item& item : essence) {
    for (const char* option : {"overwrite", "progress", "block-frames"}) item.set(option, "");
    for (const char* option : {"backend", "device", "stream", "threads"}) {
      if (item.word == "dspcontext") item.set(option, "");
    }
    std::ranges::sort(item.properties, {}, &Property::name);
  }
  if (essence.size() > 2 && essence[2].word == "dspcontext" && essence[2].properties.empty())
    essence.erase(essence.begin() + 1, essence.begin() + 3);
  record_ = {.recording = target_.identity, .settings = as_recorded(text_of(essence))};

  share_stream_name(line_, target_.location, target_.stream_name);
  for (Item& item : line_) {
    for (const fs::path& input : inputs_of(item)) {
      if (exists_at(input)) target_.files.push_back(fs::absolute(input));
    }
    for (Property& property : item.properties) {
      if (!item.writes(property)) continue;
      const fs::path path = fs::path(property.value).lexically_normal();
      outputs_.push_back(*path.begin());
      property.value = fs::absolute(folder_ / path);
    }
  }
  target_.files.push_back(sidecar_path(target_.files[0]));
  line_[0].set("location", target_.location);
  line_[0].set("stream-name", target_.stream_name);
}

void Job::guarded(const std::function<void()>& step) {
  try {
    step();
  } catch (const std::runtime_error& error) {
    settle(Status::failed, {error.what()});
  }
}

void Job::settle(Status status, std::vector<std::string> notes) {
  outcome_.status = status == Status::done && !notes.empty() ? Status::warned : status;
  outcome_.notes = std::move(notes);
}

Stamps Job::folder_content() const {
  Stamps content;
  for (const fs::path& entry : folder_entries(folder_, SIZE_MAX)) {
    const std::string name = entry.filename();
    if (name == "job.json" || name == "log.txt" || name == "quality.svg" || name.starts_with('.')) continue;
    if (const auto stamp = stamp_of(entry)) content[name] = *stamp;
  }
  return content;
}

bool Job::is_done_already() try {
  review();
  return is_settled();
} catch (const std::runtime_error&) {
  // That may be another command's work in progress. `try_start` will see.
  return false;
}

void Job::review() {
  record_.inputs.clear();
  for (const fs::path& file : target_.files) {
    if (const auto stamp = stamp_of(file)) record_.inputs[as_recorded(fs::weakly_canonical(file))] = *stamp;
  }
  earlier_ = Record::read(folder_).value_or(Record{});
  found_ = folder_content();
  if (earlier_.state == State::done && keeps_results()) return;
  for (const std::string& name : outputs_) {
    const auto made = earlier_.outputs.find(name);
    if (overwrite_ || !found_.contains(name) ||
        (made != earlier_.outputs.end() &&
         (earlier_.state == State::running || made->second == found_[name])))
      continue;
    fail(ErrorCode::write, "{} is not as this job left it; move it away, or add --overwrite",
         (folder_ / name).string());
  }
}

bool Job::keeps_results() {
  const auto changed = first_difference(earlier_.inputs, record_.inputs);
  if (changed || earlier_.settings != record_.settings) {
    if (overwrite_) return false;
    fail(ErrorCode::write, "{} holds results {}; choose another --out, or add --overwrite", folder_.string(),
         earlier_.settings != record_.settings
             ? "of another recipe or other settings, which its job.json gives"
             : fmt::format("from before {} changed", *changed));
  }
  std::vector<std::string> warnings = earlier_.warnings;
  for (const auto& [name, stamp] : earlier_.outputs) {
    if (!found_.contains(name)) return false;
    // A copy of DIR has other times, and a sorting is there to be curated.
    if (found_[name].bytes == stamp.bytes || exists_at(folder_ / name / "spike_times.npy")) continue;
    if (overwrite_) return false;
    warnings.push_back(fmt::format("{} has changed since it was made; --overwrite makes it anew", name));
  }
  outcome_.is_skipped = true;
  settle(Status::done, warnings);
  return true;
}

void Job::claim() {
  guarded([&] {
    fs::create_directory(folder_);
    if (!Record::read(folder_)) Record{.recording = target_.identity}.write(folder_);
  });
}

bool Job::try_start(int threads) {
  bool is_free = true;
  guarded([&] {
    is_free = lock_.emplace(folder_ / ".lock").try_lock();
    if (is_free) review();
    if (is_free && !is_settled()) launch(threads);
  });
  if (!child_) lock_.reset();
  return is_free;
}

void Job::launch(int threads) {
  Line line = line_;
  if (threads > 0 && device_of(line).threads == 0) set_context(line, {"threads", std::to_string(threads)});
  if (overwrite_ || earlier_.state != State::waiting) allow_overwriting(line);
  record_.state = State::running;
  for (const std::string& name : outputs_) record_.outputs[name] = {};
  record_.write(folder_);
  log_.open(folder_ / "log.txt", std::ios::app);
  log_ << command_for(without_secrets(line)) << '\n' << std::flush;
  child_.emplace([&] { return status_of_work([&] { work(line); }); });
}

/// This runs in the child.
void Job::work(const Line& line) const {
  for (const Item& item : line) {
    for (const Property& property : item.properties) {
      if (item.writes(property)) fs::create_directories(fs::path(property.value).parent_path());
    }
  }
  const Logger logger{
      .warn = [](const std::string& words) { print(stderr, fmt::format("{}{}", warning_mark, words)); },
      .inform = std::bind_front(print, stderr)};
  const auto attempt = [&](const std::function<void()>& step) {
    try {
      step();
    } catch (const std::exception& error) {
      logger.warn(fmt::format("there is no picture: {}", error.what()));
    }
  };
  std::string svg;
  const auto save_picture = [&] {
    if (svg.empty()) return;
    OutputFile file({"", folder_ / "quality.svg", true}, OutputFile::Visible::when_closed);
    file.append(std::as_bytes(std::span(svg)));
    file.close();
  };
  attempt([&] {
    if (const auto survey = survey_of(reading_of(line), device_of(line)))
      svg = picture_of(*survey, outcome_.name);
  });
  // The picture may show why the recipe fails. But earlier results keep theirs until they are replaced.
  if (earlier_.state != State::done) attempt(save_picture);
  play_line(line, logger);
  if (earlier_.state == State::done) attempt(save_picture);
}

void Job::follow() {
  if (!child_) return;
  if (os::is_asked_to_end()) child_->kill();
  for (const std::string& printed : child_->take_lines()) {
    const std::string said = with_public_addresses(printed);
    log_ << said << '\n' << std::flush;
    if (said.starts_with(error_mark) && record_.error.empty()) record_.error = said.substr(error_mark.size());
    if (said.starts_with(warning_mark) && record_.warnings.size() < max_warnings)
      record_.warnings.push_back(said.substr(warning_mark.size()));
    if (said.find("times real time") != std::string::npos) print(stderr, outcome_.name + ": " + said);
  }
  if (!child_->has_ended()) return;
  guarded([&] { conclude(); });
  child_.reset();
  log_.close();
  lock_.reset();
}

void Job::conclude() {
  const bool has_succeeded = child_->failure().empty(),
             is_interrupted = !has_succeeded && record_.error.empty() && os::is_asked_to_end();
  if (!has_succeeded && record_.error.empty())
    record_.error = is_interrupted ? "it was interrupted" : "its process ended early: " + child_->failure();
  record_.state = has_succeeded ? State::done : State::failed;

  const Stamps present = folder_content();
  record_.outputs.clear();
  for (const auto& [name, stamp] : present) {
    // dspfilesink does not write a probe file again that is right as it is.
    const auto is_its_probe = [&, &file = name](const std::string& output) {
      return has_succeeded && output.ends_with(".bin") &&
             fs::path(output).replace_extension("probe.json") == file;
    };
    if (!found_.contains(name) || found_[name] != stamp || std::ranges::any_of(outputs_, is_its_probe)) {
      record_.outputs[name] = stamp;
    } else if (earlier_.outputs.contains(name) && has_succeeded) {
      record_.warnings.push_back(fmt::format("{} is left from an earlier recipe", name));
    } else if (earlier_.outputs.contains(name)) {
      // What an earlier attempt has left stays the job's own, unless somebody has changed it.
      record_.outputs[name] = earlier_.state == State::running ? stamp : earlier_.outputs[name];
    }
  }
  const bool do_results_stand = !has_succeeded && earlier_.state == State::done && present == found_;
  try {
    (do_results_stand ? earlier_ : record_).write(folder_);
  } catch (const Error&) {
    // On a full disk the job stays `running`, and its own error says more than this one.
    if (has_succeeded) throw;
  }
  if (has_succeeded) return settle(Status::done, record_.warnings);
  if (!is_interrupted) settle(Status::failed, {record_.error});
}

}  // namespace dsp::batch
