#include "core/io/file/parameter_file.h"

#include <cmath>

#include "tests/core/io/scratch.h"

namespace dsp::test {
namespace {

using testing::ElementsAre;

class ParameterFile : public testing::Test {
 protected:
  Array load(const std::string& bytes) {
    return load_parameters("matrix-file", scratch.write("m.npy", bytes));
  }
  Scratch scratch;
};

TEST_F(ParameterFile, SavesFloat64AsNumPyDoes) {
  save_parameters({"save-file", scratch / "m.npy"}, {{2, 3}, {1, 2, 3, 4, 5, 6.5}});
  EXPECT_EQ(scratch.read("m.npy"), npy("'<f8'", "(2, 3)", bytes_of<double>({1, 2, 3, 4, 5, 6.5})));
  EXPECT_THAT(scratch.names(), ElementsAre("m.npy"));
}

TEST_F(ParameterFile, LoadsFloatsAndIntegers) {
  EXPECT_THAT(load(npy("'<f4'", "(2,)", bytes_of<float>({1.5, -2}))).values, ElementsAre(1.5, -2));
  EXPECT_THAT(load(npy("'<i8'", "(2L,)", bytes_of<std::int64_t>({7, -2}))).values, ElementsAre(7, -2));
  EXPECT_THAT(load(npy("'|u1'", "(1, 1)", "\xC8")).values, ElementsAre(200));
}

TEST_F(ParameterFile, FortranOrderBecomesRowMajor) {
  const Array matrix = load(npy("'<f8'", "(2, 3)", bytes_of<double>({1, 4, 2, 5, 3, 6}), "True"));
  EXPECT_THAT(matrix.shape, ElementsAre(2, 3));
  EXPECT_THAT(matrix.values, ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(ParameterFile, RefusesWhatIsNoArrayOfFiniteNumbers) {
  EXPECT_THAT([&] { load_parameters("matrix-file", scratch / "absent.npy"); }, refuses("does not exist"));
  EXPECT_THAT([&] { load("1,2\n3,4\n"); }, refuses("is not a .npy file"));
  EXPECT_THAT([&] { load(npy("'<c8'", "(1,)", "12345678")); }, refuses("holds <c8"));
  EXPECT_THAT([&] { load(npy("'>f8'", "(1,)", "12345678")); }, refuses("holds >f8"));
  EXPECT_THAT([&] { load(npy("'<f8'", "(-1,)", "")); }, refuses("damaged"));
  EXPECT_THAT([&] { load(npy("'<f8'", "(1,)", "").substr(0, 50)); }, refuses("damaged"));
  EXPECT_THAT([&] { load(npy("'<f8'", "(2,)", bytes_of<double>({1, NAN}))); }, refuses("nan at element 1"));
}

TEST_F(ParameterFile, TextMeansTheSameHoweverItWasSaved) {
  for (const char* text : {"1,-2.5,3\n4,5,6e-1\n", "1;-2,5;3\r\n4;5;0,6", "1\t-2.5\t3\r4\t5\t0,6\r",
                           "  1  -2.5   3\n +4 5 .6\n\n", "\uFEFF1, -2.5, 3,\n4, 5, 0.6,\n,,\n",
                           "Weights\nC3,C4,Cz\n\"1\",\"-2.5\",\"3\"\n4,5,0.6\n",
                           "# 2 rows\n% 3 columns\n1 -2.5 3 # first\n// 1\n4 5 0.6\n"}) {
    const Array matrix = load_parameters("matrix-file", scratch.write("m.txt", text));
    EXPECT_THAT(matrix.shape, ElementsAre(2, 3)) << text;
    EXPECT_THAT(matrix.values, ElementsAre(1, -2.5, 3, 4, 5, 0.6)) << text;
  }
}

TEST_F(ParameterFile, TextThatIsNoTableIsRefusedByLine) {
  const auto loading = [&](const std::string& text) {
    return [=, this] { load_parameters("matrix-file", scratch.write("m.csv", text)); };
  };
  EXPECT_THAT(loading("1,x\n3,4\n"), refuses("\"x\" in line 1"));
  EXPECT_THAT(loading("nan\n1\n"), refuses("\"nan\" in line 1"));
  EXPECT_THAT(loading("1e999\n1\n"), refuses("\"1e999\" in line 1"));
  EXPECT_THAT(loading("1,,3\n"), refuses("\"\" in line 1"));
  EXPECT_THAT(loading("a,b\n1,2\n\n3\n"), refuses("1 numbers in line 4, but 2"));
  EXPECT_THAT(loading("1,2\n#DIV/0!,4\n"), refuses("\"#DIV/0!\" in line 2"));
  EXPECT_THAT(loading("#N/A\n1\n"), refuses("\"#N/A\" in line 1"));
  EXPECT_THAT(loading("a;b\n0,5;1.500\n"), refuses("1.500 is unclear"));
  EXPECT_THAT(loading("-12,000\t0.5\n"), refuses("-12,000 is unclear"));
  EXPECT_THAT(loading("a,b\n"), refuses("holds no numbers"));
  EXPECT_THAT(loading({"1\0\n\0", 4}), refuses("UTF-8"));
}

TEST_F(ParameterFile, ChannelValuesComeFromAListOrAFile) {
  EXPECT_THAT(channel_values("delays", "2", {}, ChannelTable(3)), ElementsAre(2, 2, 2));
  EXPECT_THAT(channel_values("delays", "1, 2,-3e0", {}, ChannelTable(3)), ElementsAre(1, 2, -3));
  const auto path = scratch.write("d.txt", "1\n2\n");
  EXPECT_THAT(channel_values("delays", "", {path}, ChannelTable(2)), ElementsAre(1, 2));
  EXPECT_THAT([&] { channel_values("delays", "", {path}, ChannelTable(3)); },
              refuses("is 2 x 1, but 3 channels need 3"));
  EXPECT_THAT([&] { channel_values("delays", "1,2", {}, ChannelTable(3)); }, refuses("delays has 2 numbers"));
  EXPECT_THAT([&] { channel_values("delays", "1", {path}, ChannelTable(2)); }, refuses("both set"));
}

TEST_F(ParameterFile, AShapeDecidesNoAllocation) {
  EXPECT_THAT([&] { load(npy("'<f8'", "(4294967296, 4294967296)", "")); }, refuses("has 0 bytes"));
  std::filesystem::resize_file(scratch / "m.npy", 257 << 20);
  EXPECT_THAT([&] { load_parameters("matrix-file", scratch / "m.npy"); }, refuses("256 MiB"));
}

TEST_F(ParameterFile, AFailedSaveKeepsTheOldFile) {
  const auto path = scratch.write("m.npy", "old");
  EXPECT_THAT(([&] { save_parameters({"save-file", path}, {{1}, {1}}); }), refuses("overwrite=true"));
  {
    const FullDisk full(200);
    EXPECT_THAT(([&] { save_parameters({"save-file", path, true}, {{100}, std::vector(100, 1.0)}); }),
                refuses("cannot be written"));
  }
  EXPECT_EQ(scratch.read("m.npy"), "old");
  EXPECT_THAT(scratch.names(), ElementsAre("m.npy"));
}

}  // namespace
}  // namespace dsp::test
