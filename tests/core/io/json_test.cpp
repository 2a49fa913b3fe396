#include "core/io/file/json.h"

#include <gtest/gtest.h>

#include <cmath>

namespace dsp {
namespace {

TEST(JsonValue, KeepsTheOrderOfKeysAndWritesWholeNumbersWithoutAPoint) {
  const JsonObject object{
      {"z", 30000.0}, {"a", 0.1}, {"m", JsonValue::real(2)}, {"big", 1e300}, {"nan", std::nan("")}};
  EXPECT_EQ(JsonValue(object).line(), R"({"z": 30000, "a": 0.1, "m": 2.0, "big": 1e+300, "nan": null})");
}

TEST(JsonValue, ReadsTextThatIsNotUtf8AsLatin1) {
  EXPECT_EQ(JsonValue(JsonObject{{"\xB5V", "\xE9"}}).line(), R"({"µV": "é"})");
  // A surrogate, an overlong form, and a code point beyond Unicode.
  for (const char* text : {"\xED\xA0\x80", "\xC0\x80", "\xF4\x90\x80\x80"})
    EXPECT_NO_THROW(json_string(text));
}

TEST(JsonValue, LeavesCommasAndNewlinesInTextAlone) {
  EXPECT_EQ(JsonValue(JsonList{"a,\nb", "c,d"}).line(), R"(["a,\nb", "c,d"])");
}

TEST(JsonValue, GivesEachRecordOfADocumentALine) {
  const JsonValue record = JsonObject{{"x", 1}, {"y", nullptr}};
  const JsonObject object{{"runs", JsonList{0, 5}}, {"channels", JsonList{record, record}}};
  EXPECT_EQ(JsonValue(object).document(), R"({
  "runs": [0, 5],
  "channels": [
    {"x": 1, "y": null},
    {"x": 1, "y": null}
  ]
}
)");
}

}  // namespace
}  // namespace dsp
