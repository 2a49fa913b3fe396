#include "core/engine/chain.h"

#include "core/base/error.h"
#include "core/engine/live/delay_budget.h"
#include "core/engine/runner.h"
#include "core/io/file/output_file.h"

namespace dsp {
namespace {

/// An error that the stages further up must not put their names to.
class AttributedError final : public Error {
 public:
  using Error::Error;
};

Logger with_prefix(Logger logger, const std::string& prefix) {
  for (Logger::Listener* listener : {&logger.warn, &logger.inform})
    *listener = [prefix, listen = *listener](const std::string& words) { listen(prefix + words); };
  return logger;
}

}  // namespace

/// Passes each call on to a stage or to the chain's results, and puts the stage's name before its errors.
class Chain::Link final : public Consumer {
 public:
  explicit Link(Consumer& results) : target_(&results) {}

  Link(const StageSpec& stage, Stream& stream, const Logger& logger, Consumer& next)
      : stage_(stage), prefix_(stage.name + ": "), options_(stage.info->options) {
    attributed([&] { options_.start(stage.values); });
    const auto keep_model = [this](const std::any& model) { stage_.model = model; };
    const Logger own_logger = with_prefix(logger, prefix_);
    const auto approve = [this, own_logger](double look_ahead_s, bool is_live) {
      budget_.check(previous_ ? previous_->latency_so_far_s() : 0, look_ahead_s, std::nullopt, is_live,
                    own_logger);
    };
    target_ = &runner_.emplace(*stage.info, options_,
                               Runner::Environment{.stream = stream,
                                                   .logger = own_logger,
                                                   .own_files = std::make_shared<OwnFiles>(),
                                                   .approve = approve,
                                                   .model = stage.model,
                                                   .constraints = stage.constraints,
                                                   .on_learned = keep_model},
                               next);
  }

  [[nodiscard]] OutputConstraints constraints(const Signal& input) const override {
    return target_->constraints(input);
  }
  void configure(const StreamFormat& format) override {
    input_rate_ = format.signal.rate;
    attributed([&] { target_->configure(format); });
  }
  void push(StoredBlock block) override {
    attributed([&] { target_->push(std::move(block)); });
  }
  void push(const Events& events) override {
    attributed([&] { target_->push(events); });
  }
  [[nodiscard]] bool wants_faults() const override { return target_->wants_faults(); }
  [[nodiscard]] bool lists_faults() const override { return target_->lists_faults(); }
  void set_origin(const Origin& origin) override { target_->set_origin(origin); }
  void note(const Faults& faults) override { target_->note(faults); }
  void end_segment(Ending ending) override {
    attributed([&] { target_->end_segment(ending); });
  }
  void flush() override {
    attributed([&] { target_->flush(); });
  }

  [[nodiscard]] const StageSpec& stage() const { return stage_; }
  [[nodiscard]] bool is_named(std::string_view name) const { return runner_ && name == stage_.name; }
  void set(std::string_view option, const OptionValue& value) {
    attributed([&] { options_.set(options_.index_of(option), value); });
  }
  void follow(const Link& previous) { previous_ = &previous; }
  [[nodiscard]] Delay delay() const {
    const Response response = has_op() ? runner_->response() : Response{};
    return {stage_.name, latency_s(), response.window_frames / input_rate_.hz(),
            response.group_delay_frames / input_rate_.hz()};
  }
  [[nodiscard]] double latency_so_far_s() const {
    double sum_s = 0;
    for (const Link* link = this; link; link = link->previous_) sum_s += link->latency_s();
    return sum_s;
  }

 private:
  [[nodiscard]] bool has_op() const { return runner_ && runner_->is_configured(); }
  [[nodiscard]] double latency_s() const { return has_op() ? runner_->latency_s() : 0; }

  template <class Work>
  void attributed(const Work& work) const {
    try {
      work();
    } catch (const AttributedError&) {
      throw;
    } catch (const Error& error) {
      throw AttributedError(error.code(), prefix_ + error.what());
    }
  }

  StageSpec stage_{};
  std::string prefix_;
  OptionStore options_;
  std::optional<Runner> runner_;
  Consumer* target_ = nullptr;
  const Link* previous_ = nullptr;
  DelayBudget budget_;
  Rate input_rate_;
};

Chain::Chain(const std::vector<StageSpec>& stages, Stream& stream, const Logger& logger, Consumer& results)
    : links_(stages.size() + 1) {
  links_.back() = std::make_unique<Link>(results);
  for (std::size_t index = stages.size(); index-- > 0;) {
    links_[index] = std::make_unique<Link>(stages[index], stream, logger, *links_[index + 1]);
    links_[index + 1]->follow(*links_[index]);
  }
}

Chain::~Chain() = default;

void Chain::configure(const StreamFormat& format) {
  check_channel_count(std::ssize(format.signal.table), limits::derived_channels);
  links_.front()->configure(format);
}

void Chain::push(StoredBlock block) { links_.front()->push(std::move(block)); }
void Chain::push(const Events& events) { links_.front()->push(events); }
bool Chain::wants_faults() const { return links_.front()->wants_faults(); }
void Chain::set_origin(const Origin& origin) { links_.front()->set_origin(origin); }
void Chain::note(const Faults& faults) { links_.front()->note(faults); }
void Chain::end_segment(Ending ending) { links_.front()->end_segment(ending); }
void Chain::flush() { links_.front()->flush(); }

void Chain::set(std::string_view stage_name, std::string_view option, const OptionValue& value) {
  for (const auto& link : links_) {
    if (link->is_named(stage_name)) return link->set(option, value);
  }
  fail(ErrorCode::settings, "the chain has no stage named {}", stage_name);
}

std::vector<Chain::Delay> Chain::delays() const {
  std::vector<Delay> delays;
  for (const auto& link : std::span(links_).first(links_.size() - 1)) delays.push_back(link->delay());
  return delays;
}

double Chain::latency_s() const { return links_.back()->latency_so_far_s(); }

std::vector<StageSpec> Chain::learned() const {
  std::vector<StageSpec> stages;
  for (const auto& link : std::span(links_).first(links_.size() - 1)) stages.push_back(link->stage());
  return stages;
}

}  // namespace dsp
