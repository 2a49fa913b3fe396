// Runs random chains of stages on a GPU back end and on the CPU. Each stage is compared with a twin on the
// other back end that gets the same input, so that errors do not accumulate and each stage is held to its own
// tolerance.
#include <gmock/gmock.h>

#include <cmath>

#include "core/io/events/event_layout.h"
#include "tests/gst/endurance/random_plan.h"
#include "tests/gst/endurance/turnstile.h"
#include "tests/gst/harness/in_folder.h"
#include "tests/gst/harness/length.h"

namespace dsp::gst::test {
namespace {

/// Each twin is within 1e-5 of the truth.
constexpr double twins_apart = 2e-5;
constexpr const char* on_cpu = "dspcontext backend=cpu";
constexpr const char* on_gpu = "dspcontext";
constexpr const char* discard = "fakesink async=false";

template <class Number>
double peak_of(const std::vector<Number>& values) {
  double peak = 0;
  for (const Number value : values) peak = std::max(peak, std::abs(static_cast<double>(value)));
  return peak;
}

/// As far as both go.
template <class Number>
double distance_between(const std::vector<Number>& first, const std::vector<Number>& second) {
  double distance = 0;
  for (std::size_t index = 0; index < std::min(first.size(), second.size()); ++index) {
    if (!std::isfinite(first[index]) || !std::isfinite(second[index])) return INFINITY;
    distance = std::max(distance, std::abs(static_cast<double>(first[index]) - second[index]));
  }
  return distance;
}

struct Twins {
  const RandomStage& stage;
  const Recording &input, &main, &twin;
  /// Over all runs so far, since what a stage has learned outlasts a seek.
  double input_peak = 0;

  /// Before the end one may be a block ahead of the other. Returns how many values it compared.
  std::size_t compare(bool has_ended) {
    SCOPED_TRACE(stage.line);
    if (input.table && !input.holds_events()) {
      const bool is_source = input.table->format == SampleFormat::s16;
      input_peak = std::max(input_peak,
                            is_source ? peak_of(input.values<std::int16_t>()) * input.table->channels[0].gain
                                      : peak_of(input.values<float>()));
    }
    if (has_ended) {
      EXPECT_EQ(main.runs(), twin.runs());
      EXPECT_EQ(main.bytes().size(), twin.bytes().size());
    }
    if (stage.scale == RandomStage::Scale::undefined) return 0;
    if (stage.scale == RandomStage::Scale::exact) {
      EXPECT_TRUE(!has_ended || (main.bytes() == input.bytes() && twin.bytes() == input.bytes()));
      return 0;
    }
    if (!main.holds_events()) return expect_close("samples", main.values<float>(), twin.values<float>());
    std::size_t compared = 0;
    for (const EventLayout::Field& field : EventLayout(main.fields).fields) {
      if (field.type.kind == 'f') {
        compared += expect_close(field.name, main.field(field.name), twin.field(field.name));
      } else {
        EXPECT_EQ(distance_between(main.field(field.name), twin.field(field.name)), 0) << field.name;
      }
    }
    return compared;
  }

  template <class Number>
  [[nodiscard]] std::size_t expect_close(const std::string& what, const std::vector<Number>& first,
                                         const std::vector<Number>& second) const {
    const double peak = std::max(peak_of(first), stage.scale == RandomStage::Scale::output ? 0 : input_peak);
    EXPECT_LE(distance_between(first, second), twins_apart * peak) << what;
    return std::min(first.size(), second.size());
  }
};

std::string with_twins(const RandomPlan& plan, const char* main, const char* twin) {
  std::string line = fmt::format("{} name=source ! {}", plan.source, main);
  for (std::size_t index = 0; index < plan.stages.size(); ++index) {
    const RandomStage& stage = plan.stages[index];
    line += fmt::format(" ! tee name=tee{0}  tee{0}. ! {1} ! {2} ! {3}  tee{0}. ! {4}", index, twin,
                        stage.named(fmt::format("twin{}", index)), discard,
                        stage.named(fmt::format("main{}", index)));
  }
  return fmt::format("{} ! {}", line, discard);
}

std::string without_twins(const RandomPlan& plan, const char* context) {
  std::string line = fmt::format("{} ! {}", plan.source, context);
  for (std::size_t index = 0; index < plan.stages.size(); ++index)
    line += " ! " + plan.stages[index].named(fmt::format("stage{}", index));
  return fmt::format("{} ! {}", line, discard);
}

/// A change also goes into the plan, since an element that has yet to start may refuse it.
void cause(const Incident& incident, RandomPlan& plan, Pipeline& pipeline, Turnstile& turnstile,
           std::int64_t until_next) {
  using Kind = Incident::Kind;
  RandomStage& stage = plan.stages[incident.stage];
  if (incident.kind == Kind::change && !stage.live_property.empty()) {
    for (const char* side : {"main", "twin"}) {
      gst_util_set_object_arg(G_OBJECT(pipeline[side + std::to_string(incident.stage)]),
                              stage.live_property.c_str(), stage.live_value.c_str());
    }
    stage.line += fmt::format(" {}={}", stage.live_property, stage.live_value);
  }
  if (incident.kind == Kind::pause) gst_element_set_state(pipeline.get(), GST_STATE_PAUSED);
  turnstile.pass(until_next, incident.kind == Kind::seek || incident.kind == Kind::restart);
  if (incident.kind == Kind::seek) {
    EXPECT_TRUE(gst_element_seek_simple(pipeline["source"], GST_FORMAT_DEFAULT, GST_SEEK_FLAG_FLUSH,
                                        incident.target_frame));
  }
  if (incident.kind == Kind::restart) gst_element_set_state(pipeline.get(), GST_STATE_READY);
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
}

class RandomPipelines : public InFolder {
 protected:
  void try_seed(std::uint32_t seed, const StageInfo* first = nullptr, const Example* example = nullptr) {
    RandomPlan plan(seed, scratch / "", first, example);
    const std::string line =
        seed % 2 == 0 ? with_twins(plan, on_gpu, on_cpu) : with_twins(plan, on_cpu, on_gpu);
    SCOPED_TRACE(fmt::format("DSP_SEED={}: {}", seed, without_twins(plan, on_gpu)));
    Pipeline pipeline(line, context());
    std::vector<Twins> all;
    for (const RandomStage& stage : plan.stages) {
      const std::string index = std::to_string(all.size());
      all.push_back({stage, pipeline.record("tee" + index), pipeline.record("main" + index, "src"),
                     pipeline.record("twin" + index, "src")});
    }

    Turnstile turnstile(pipeline, "source");
    const auto frames_before = [&](std::size_t index) {
      return index < plan.incidents.size() ? plan.incidents[index].after_frames : Turnstile::never;
    };
    turnstile.pass(frames_before(0));
    gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
    for (std::size_t index = 0; turnstile.await_hold(); ++index, ++incidents) {
      for (Twins& twins : all) twins.compare(false);
      cause(plan.incidents[index], plan, pipeline, turnstile, frames_before(index + 1));
    }
    if (pipeline.bus().wait_for_end()) {
      for (Twins& twins : all) compared += twins.compare(true);
      return;
    }
    ++refusals;
    const std::string refusal = Pipeline(without_twins(plan, on_cpu)).error();
    EXPECT_THAT(refusal, testing::MatchesRegex("stage[0-9]: .{20,}")) << pipeline.bus().errors().at(0);
    EXPECT_EQ(Pipeline(without_twins(plan, on_gpu), context()).error(), refusal);
  }

  std::size_t compared = 0, incidents = 0, refusals = 0;
};
INSTANTIATE_TEST_SUITE_P(, RandomPipelines, testing::Values(Backend::vulkan, Backend::cuda, Backend::hip),
                         testing::PrintToStringParamName());

TEST_P(RandomPipelines, AgreeWithTheCpuOrAreRefusedByBoth) {
  if (const char* seed = std::getenv("DSP_SEED")) return try_seed(std::stoul(seed));
  const std::uint32_t count = short_or_long(60, 1000);
  for (std::uint32_t seed = 0; seed < count; ++seed) try_seed(seed);
  fmt::print("{} pipelines, {} refused, {} incidents, {} values compared\n", count, refusals, incidents,
             compared);
  EXPECT_LT(refusals, count / 4);
  EXPECT_GT(incidents, count);
  EXPECT_GT(compared, 1000 * count);
}

TEST_P(RandomPipelines, BehindEveryExampleOfTheRegistryAgreeToo) {
  std::uint32_t count = 0;
  for (int round = short_or_long(1, 10); round > 0; --round) {
    for (const StageInfo& stage : registered_stages()) {
      for (const Example& example : stage.examples) try_seed(count++, &stage, &example);
    }
  }
  EXPECT_LT(refusals, count / 4);
  EXPECT_GT(incidents, count);
  EXPECT_GT(compared, 1000 * count);
}

}  // namespace
}  // namespace dsp::gst::test
