// Tests what becomes of a property's value that is empty, cannot work, or comes too late.
#include <gmock/gmock.h>

#include "tests/gst/harness/harness.h"
#include "tests/gst/harness/on_each_context.h"

namespace dsp::gst::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

TEST(ATextProperty, ReadsBackAsItWasSet) {
  const auto element = parse("dspiir");
  for (const char* text : {"48,52", "", static_cast<const char*>(nullptr)}) {
    gchar* read = nullptr;
    g_object_set(element.get(), "bandstop", text, nullptr);
    g_object_get(element.get(), "bandstop", &read, nullptr);
    EXPECT_STREQ(own(read).get(), text);
  }
}

class ARunningFilter : public OnEachContext {
 protected:
  /// Expects one warning, and the output and the properties that there would have been.
  void expect_refusal(const char* name, const char* value, const testing::Matcher<std::string>& warning) {
    constexpr const char* filter = "dspiir name=it lowpass=6000";
    const TestSignal input;
    Harness harness(filter, context()), untouched(filter, context());
    harness.announce(input);
    harness.push(input, {0, 1500}, 500);
    gst_util_set_object_arg(G_OBJECT(harness.element()), name, value);
    harness.push(input, {1500, TestSignal::frames}, 500);
    EXPECT_TRUE(agree(harness.end(), untouched.run(input)));
    EXPECT_THAT(harness.bus().warnings(), ElementsAre(warning));
    double lowpass = 0;
    int order = 0;
    g_object_get(harness.element(), "lowpass", &lowpass, "order", &order, nullptr);
    EXPECT_EQ(lowpass, 6000);
    EXPECT_EQ(order, 5);
  }
};
DSP_ON_EACH_BACKEND(ARunningFilter);

TEST_P(ARunningFilter, GoesOnWhenAValueCannotWork) {
  expect_refusal("lowpass", "20000",
                 AllOf(StartsWith("it: lowpass=20000 is not below half"), HasSubstr("stay in force")));
  expect_refusal("lowpass", "-1", StartsWith("it: lowpass=-1 is outside the range"));
}

TEST_P(ARunningFilter, SaysThatAFixedPropertyWaitsForTheNextStart) {
  expect_refusal("order", "2", StartsWith("it: order cannot change while the element runs"));
}

}  // namespace
}  // namespace dsp::gst::test
