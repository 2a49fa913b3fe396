#include "core/run/sorting_run.h"

#include <algorithm>
#include <set>

#include "core/base/error.h"
#include "core/engine/chain.h"
#include "core/engine/runner.h"
#include "core/io/open_recording.h"
#include "core/io/writer.h"
#include "core/run/journal.h"
#include "core/signal/sorted_units.h"

namespace dsp {
namespace {

/// Keeps each warning once, and passes it on.
class SortingReport final : public RunReport, public std::enable_shared_from_this<SortingReport> {
 public:
  /// In the report, its warnings start with `element`, unless that is empty.
  Logger logger_for(const std::string& element, Logger logger) {
    logger.warn = [self = shared_from_this(), element, warn = logger.warn](const std::string& words) {
      {
        const std::scoped_lock locked(self->lock_);
        if (!self->seen_.insert(words).second) return;
      }
      self->journal_.add({element, words});
      warn(words);
    };
    return logger;
  }

  [[nodiscard]] std::size_t warning_count() const override { return journal_.warning_count(); }
  [[nodiscard]] std::vector<std::string> warnings() const override {
    std::vector<std::string> all;
    for (const auto& [element, words] : journal_.warnings())
      all.push_back(element.empty() ? words : fmt::format("{}: {}", element, words));
    return all;
  }
  /// Its writer is closed only at the end of the stream.
  [[nodiscard]] bool is_complete() const override { return true; }

 private:
  Journal journal_;
  std::mutex lock_;
  std::set<std::string> seen_;
};

/// Writes the events of the source's wanted frames. It creates the folder when the first ones come.
class FolderSink final : public Consumer {
 public:
  FolderSink(Destination folder, const OpenedSource& opened) : folder_(std::move(folder)), opened_(opened) {}

  void configure(const StreamFormat& format) override {
    format_ = format;
    if (!opened_.wanted) return;
    const Rate from = opened_.source->traits().signal.rate, to = format.signal.rate;
    wanted_ = {to.frames(from.seconds(opened_.wanted->first)), to.frames(from.seconds(opened_.wanted->end))};
  }
  void push(StoredBlock /*block*/) override { fail(ErrorCode::settings, "the last stage must be dspsort"); }
  void push(const Events& all) override {
    if (wanted_.first <= all.first_frame && all.end_frame <= wanted_.end) return write(all);
    Events rest = all;
    rest.take_before(wanted_.first);
    write(rest.take_before(wanted_.end));
  }
  void write(const Events& events) {
    if (events.first_frame == events.end_frame) return;
    if (!writer_) open(events.first_frame);
    writer_->announce({events.first_frame, events.end_frame});
    packed_.resize(events.packed_bytes());
    events.pack(packed_);
    writer_->write(packed_);
  }
  void note(const Faults& faults) override { context.notes->add(faults); }
  void end_segment(Ending ending) override {
    if (ending != Ending::end_of_stream) return;
    if (!writer_) open(0);
    writer_->close();
  }

  WriterContext context;

 private:
  void open(std::int64_t first_frame) {
    context.first_frame = first_frame;
    writer_ = open_event_writer(folder_, EventLayout(format_.events.fields), format_.signal, context,
                                format_.events.units, CountFrom::recording, EventFile::phy);
  }

  Destination folder_;
  const OpenedSource& opened_;
  StreamFormat format_;
  FrameSpan wanted_{0, INT64_MAX};
  std::unique_ptr<Writer> writer_;
  std::vector<std::byte> packed_;
};

std::vector<ElementSettings> elements_of_job(const SortingJob& job) {
  std::vector<ElementSettings> elements = job.sources;
  for (const StageSpec& stage : job.stages)
    elements.push_back({stage.info->name, stage.info->options, stage.values});
  const auto text_option = [](const char* name) {
    return Option{name, "", Option::Type::text, std::string()};
  };
  elements.push_back(
      {"dspeventsink", {text_option("location"), text_option("file-type")}, {job.folder.string(), "phy"}});
  return elements;
}

}  // namespace

void SortingJob::check() const {
  if (folder.empty()) fail(ErrorCode::settings, "the folder has no name; give it one");
  check_event_destination({"", folder, overwrite}, EventFile::phy);
}

double SortingJob::run(Stream& stream, const Logger& logger) const {
  const auto report = std::make_shared<SortingReport>();
  OpenedSource opened = open({stream.device(), report->logger_for("dspfilesrc0", logger), block_frames});
  logger.inform(opened.source->traits().summary());

  FolderSink sink({"", folder, overwrite}, opened);
  const std::vector<ElementSettings> elements = elements_of_job(*this);
  sink.context = {.provenance = provenance_of(elements),
                  .device = &stream.device(),
                  .logger = report->logger_for("dspeventsink0", logger),
                  .report = report,
                  .metadata = opened.metadata ? *opened.metadata : Metadata{}};
  sink.context.history = history_of_run(elements, sink.context.metadata.files, sink.context.logger);
  const StageSpec& last = stages.back();
  OptionStore options(last.info->options);
  options.start(last.values);
  const auto note_units = [&](const std::any& model) {
    sink.context.sorted_units = [units = std::any_cast<std::shared_ptr<const SortedUnits>>(model)] {
      return units;
    };
  };
  Runner sorter(*last.info, options,
                {.stream = stream, .logger = report->logger_for(last.name, logger), .on_learned = note_units},
                sink);
  Chain chain({stages.begin(), stages.end() - 1}, stream, report->logger_for("", logger), sorter);
  return opened.source->traits().signal.rate.seconds(play(opened, chain, playback));
}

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

}  // namespace dsp
