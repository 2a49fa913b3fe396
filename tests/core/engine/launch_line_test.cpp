#include "core/engine/launch_line.h"

#include <random>

#include "core/engine/option_store.h"
#include "tests/core/io/scratch.h"

namespace dsp {
namespace {

using test::refuses;

OptionValue value_of(const StageSpec& stage, std::string_view option) {
  return stage.values.at(OptionStore(stage.info->options).index_of(option)).value();
}

TEST(ALaunchLine, NamesItsStagesAsGStreamerDoes) {
  std::vector<std::string> names;
  for (const StageSpec& stage : parse_launch_line("dspiir!dspmedian name=despike !\n dspiir"))
    names.push_back(stage.name);
  EXPECT_THAT(names, testing::ElementsAre("dspiir0", "despike", "dspiir1"));
}

TEST(ALaunchLine, TakesEachSpellingOfAValue) {
  const StageSpec iir =
      parse_launch_line("dspiir highpass = 3e2 order=+4 zero_phase=YES design=ellip sos-file='my sos!.npy'")
          .front();
  EXPECT_EQ(value_of(iir, "highpass"), OptionValue(300.0));
  EXPECT_EQ(value_of(iir, "order"), OptionValue(4.0));
  EXPECT_EQ(value_of(iir, "zero-phase"), OptionValue(1.0));
  EXPECT_EQ(value_of(iir, "design"), OptionValue(3.0));
  EXPECT_EQ(value_of(iir, "sos-file"), OptionValue("my sos!.npy"));
  EXPECT_EQ(value_of(parse_launch_line("dspselect rename=0=Cz,1=Pz").front(), "rename"),
            OptionValue("0=Cz,1=Pz"));
}

TEST(ALaunchLine, KeepsAnyTextThatIsQuoted) {
  std::mt19937 random(1);
  constexpr std::string_view letters = "ab !=\"'\\\t,µ";
  for (int round = 0; round < 200; ++round) {
    std::string text, quoted;
    for (std::size_t length = random() % 8; length > 0; --length) {
      text += letters[random() % letters.size()];
      quoted += text.back() == '"' || text.back() == '\\' ? std::string{'\\', text.back()}
                                                          : std::string{text.back()};
    }
    const auto stages = parse_launch_line("dspselect keep=\"" + quoted + "\" ! dspupload");
    ASSERT_EQ(stages.size(), 2) << quoted;
    EXPECT_EQ(value_of(stages.front(), "keep"), OptionValue(text)) << quoted;
  }
}

TEST(ALaunchLine, IsRefusedWithItsCause) {
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "stage 1 of the line is empty"},
           {"dspiir ! ", "stage 2 of the line is empty"},
           {"dspirr", "there is no stage dspirr; the stages are: dspbadchannels, "},
           {"dspiir hipass=3", "dspiir0: there is no option hipass; the options are: highpass, "},
           {"dspiir highpass=300 dspdetect", "dspiir0: dspdetect has no value"},
           {"dspiir highpass=300Hz", "highpass=300Hz is not a number"},
           {"dspiir highpass=nan", "highpass=nan is not a number"},
           {"dspiir order=2.5", "order=2.5 is not a whole number"},
           {"dspiir order=33", "order=33 is outside the range of 1 to 32"},
           {"dspiir zero-phase=2", "zero-phase=2 is not true or false"},
           {"dspiir design=best", "design=best is not one of butter, cheby1, "},
           {"dspiir sos-file=\"a", "the quote in \"a is not closed"},
           {"dspiir name=a ! dspfir name=a", "two stages are named a"}})
    EXPECT_THAT([text = line] { parse_launch_line(text); }, refuses(cause)) << line;
}

TEST(AStageSpec, RefusesAValueOfAnotherType) {
  StageSpec iir = parse_launch_line("dspiir").front();
  EXPECT_THAT([&] { iir.set("highpass", "300"); }, refuses("highpass must be a number"));
  EXPECT_THAT([&] { iir.set("sos-file", 1.0); }, refuses("sos-file must be a file or an array"));
  EXPECT_THAT([&] { iir.set("sos-file", std::shared_ptr<const Array>()); },
              refuses("sos-file must be a file or an array"));
}

TEST(EveryStage, HasValidDefaultsUsageAndExamples) {
  ASSERT_GE(registered_stages().size(), 30);
  for (const StageInfo& stage : registered_stages()) {
    SCOPED_TRACE(stage.name);
    for (const Option& option : stage.options) EXPECT_NO_THROW(option.check(option.initial)) << option.name;
    EXPECT_NO_THROW(parse_launch_line(fmt::format("{} {}", stage.name, stage.usage)));
    EXPECT_FALSE(stage.examples.empty());
    for (const Example& example : stage.examples)
      EXPECT_NO_THROW(parse_launch_line(fmt::format("{} {}", stage.name, example.options)));
  }
}

}  // namespace
}  // namespace dsp
