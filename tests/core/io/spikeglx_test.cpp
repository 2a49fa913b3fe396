#include <map>

#include "tests/core/io/recordings.h"

namespace dsp::test {
namespace {

using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pointwise;

using Keys = std::map<std::string, std::string>;

/// "(header)" and then "(row)" for each index, which takes the place of "#".
std::string table(const std::string& header, int rows, const std::string& row) {
  std::string text = "(" + header + ")";
  for (int index = 0; index < rows; ++index) {
    text += '(';
    for (const char letter : row) text += letter == '#' ? std::to_string(index) : std::string(1, letter);
    text += ')';
  }
  return text;
}

class SpikeGlx : public Recordings {
 protected:
  /// An empty value removes the key.
  void change(const Keys& changes) {
    for (const auto& [key, value] : changes) keys[key] = value;
  }
  void make_2_0(const std::string& type, int channels = 384) {
    change({{"imDatPrb_type", type},
            {"imAiRangeMax", ""},
            {"acqApLfSy", std::to_string(channels) + ",0,1"},
            {"snsSaveChanSubset", "0:3,384"},
            {"~imroTbl", table(type + ",384", channels, "# 1 0 0 #")}});
  }
  std::unique_ptr<Recording> load(std::size_t bytes = 0, const std::string& start = "",
                                  const std::string& line_end = "\n") {
    std::string text = start;
    for (const auto& [key, value] : keys) {
      if (!value.empty()) text += fmt::format("{}={}{}", key, value, line_end);
    }
    scratch.write("run_g0_t0.imec0.ap.meta", text);
    scratch.write("run_g0_t0.imec0.ap.bin", std::string(bytes, '\0'));
    return open("run_g0_t0.imec0.ap.bin");
  }
  std::vector<double> delays_in_cycles(double cycles) {
    const auto recording = load();
    std::vector<double> delays = each(*recording, &Channel::delay_s);
    for (double& delay : delays) delay *= recording->signal().rate.hz() * cycles;
    return delays;
  }
  static auto near(const std::vector<double>& values) { return Pointwise(DoubleNear(1e-9), values); }
  static auto at(double x, double y) { return testing::Optional(Position{x, y}); }

  /// Four channels and the sync word of a Neuropixels 1.0 probe.
  Keys keys{{"acqApLfSy", "384,384,1"},
            {"fileSizeBytes", "0"},
            {"imAiRangeMax", "0.6"},
            {"imDatPrb_type", "0"},
            {"imSampRate", "30000"},
            {"nSavedChans", "5"},
            {"snsApLfSy", "4,0,1"},
            {"snsSaveChanSubset", "0:3,768"},
            {"~imroTbl", table("0,384", 384, "# 0 0 500 250 1")}};
};

TEST_F(SpikeGlx, TheBinAndTheMetaOpenTheSameRecording) {
  const Signal signal = load()->signal();
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_EQ(signal.table[1], (Channel{.name = "AP1",
                                      .gain = 2.34375,
                                      .unit = "uV",
                                      .position = Position{59, 0},
                                      .group = 0,
                                      .adc_limit = 512}));
  EXPECT_EQ(signal.table[4], (Channel{.name = "SY0", .kind = ChannelKind::digital}));
  EXPECT_EQ(open("run_g0_t0.imec0.ap.meta", {.stream_name = "imec0.ap"})->signal(), signal);
  EXPECT_THAT([&] { open("run_g0_t0.imec0.ap.bin", {.stream_name = "nidq"}); }, refuses(": imec0.ap"));
  std::filesystem::remove(scratch / "run_g0_t0.imec0.ap.bin");
  EXPECT_THAT([&] { open("run_g0_t0.imec0.ap.meta"); }, refuses("ap.bin does not exist"));
}

TEST_F(SpikeGlx, LineEndsMarksAndCaseDoNotMatter) {
  const Signal signal = load()->signal();
  EXPECT_EQ(load(0, "\xEF\xBB\xBF", " \r\n\r\n")->signal(), signal);
  std::filesystem::rename(scratch / "run_g0_t0.imec0.ap.bin", scratch / "É 1.BIN");
  std::filesystem::rename(scratch / "run_g0_t0.imec0.ap.meta", scratch / "É 1.META");
  EXPECT_EQ(open("É 1.BIN")->signal(), signal);
}

TEST_F(SpikeGlx, ThereMayBeNoSyncWordOrOneOrFour) {
  make_2_0("2020", 1536);
  for (const auto& [neural, sync] : {std::pair{4, 0}, {4, 1}, {1536, 4}}) {
    change({{"snsApLfSy", fmt::format("{},0,{}", neural, sync)},
            {"nSavedChans", std::to_string(neural + sync)},
            {"snsSaveChanSubset", "all"}});
    const auto recording = load();
    EXPECT_EQ(Selection(recording->signal(), "electrodes").signal().channels(), neural);
    EXPECT_EQ(std::ranges::count(recording->signal().table, ChannelKind::digital, &Channel::kind), sync);
  }
}

TEST_F(SpikeGlx, EachFamilyHasItsOwnScale) {
  for (const auto& [type, hundred_counts_uv] :
       {std::pair{"2013", 302.734}, {"24", 76.294}, {"3020", 327.148}}) {
    make_2_0(type);
    EXPECT_NEAR(100 * load()->signal().table[0].gain, hundred_counts_uv, 1e-3) << type;
  }
  change({{"imDatPrb_type", "1110"}, {"~imroTbl", table("1110,2,0,1000,50,1", 24, "# 0 0")}});
  EXPECT_EQ(load()->signal().table[3].gain, 1.171875);
}

TEST_F(SpikeGlx, ASubsetFindsItsGainsAndDelaysByAcquiredChannel) {
  std::string& imro = keys["~imroTbl"];
  imro.replace(imro.find("(47 0 0 500 250"), 15, "(47 1 0 250 125");
  change({{"snsSaveChanSubset", "47:48,2,191,768"}, {"imChan0apGain", "500"}});
  const auto recording = load();
  EXPECT_THAT(each(*recording, &Channel::name), ElementsAre("AP2", "AP47", "AP48", "AP191", "SY0"));
  EXPECT_THAT(each(*recording, &Channel::gain), ElementsAre(2.34375, 4.6875, 2.34375, 2.34375, 1));
  EXPECT_THAT(each(*recording, &Channel::usable), ElementsAre(true, true, true, false, true));
  EXPECT_THAT(recording->signal().table[1].position, at(43, 4300));
  EXPECT_THAT(delays_in_cycles(13), near({1, 11, 0, 11, 0}));

  change({{"snsSaveChanSubset", "386,431:432,575,768"}, {"snsApLfSy", "0,4,1"}, {"imSampRate", "2500"}});
  EXPECT_THAT(each(*load(), &Channel::gain), ElementsAre(4.6875, 9.375, 4.6875, 4.6875, 1));
  EXPECT_THAT(delays_in_cycles(13), near({1, 11, 0, 11, 0}));
}

TEST_F(SpikeGlx, TheMuxTableOutranksTheFormula) {
  make_2_0("24");
  change({{"snsSaveChanSubset", "0,2,31,32,384"}});
  EXPECT_THAT(delays_in_cycles(16), near({0, 1, 15, 0, 0}));
  change({{"~muxTbl", "(2,3)(2 384)(31 32)(0 1)"}});
  EXPECT_THAT(delays_in_cycles(16), near({2, 0, 1, 1, 0}));
}

TEST_F(SpikeGlx, CatGtOutputIsNotShiftedTwice) {
  change({{"catGTCmdline0", "<CatGT -ap -prb=0>"}});
  EXPECT_THAT(delays_in_cycles(13), Each(0));
  change({{"catGTCmdline0", "<CatGT -ap -no_tshift>"}, {"catGTCmdline1", "<CatGT -ap -supercat={a,b}>"}});
  EXPECT_THAT(delays_in_cycles(13), near({0, 0, 1, 1, 0}));
}

TEST_F(SpikeGlx, TheGeometryMapMeasuresWithinEachShank) {
  change({{"~snsGeomMap", "(NP2013,4,250,70)(0:27:0:1)(1:59:15:1)(3:27.5:720:0)(3:59:720:1)"}});
  const auto recording = load();
  EXPECT_THAT(each(*recording, &Channel::position),
              ElementsAre(at(27, 0), at(309, 15), at(777.5, 720), at(809, 720), std::nullopt));
  EXPECT_THAT(each(*recording, &Channel::group), ElementsAre(0, 1, 3, 3, std::nullopt));
  EXPECT_THAT(each(*recording, &Channel::usable), ElementsAre(true, true, false, true, true));
}

TEST_F(SpikeGlx, ThePartNumberOutranksTheTypeAndTheShankMap) {
  change({{"~snsShankMap", "(1,2,480)(0:0:0:1)(0:1:0:1)(0:0:1:1)(0:1:4:1)"}});
  EXPECT_THAT(each(*load(), &Channel::position),
              ElementsAre(at(27, 0), at(59, 0), at(11, 20), at(59, 80), std::nullopt));
  change({{"imDatPrb_pn", "NP1100"}});
  EXPECT_THAT(each(*load(), &Channel::position),
              ElementsAre(at(14, 0), at(20, 0), at(26, 0), at(20, 6), std::nullopt));
}

TEST_F(SpikeGlx, AnUnknownProbeGoesByItsHeaderAlone) {
  make_2_0("9999");
  EXPECT_THAT([&] { load(); }, refuses("lacks im"));
  change({{"imAiRangeMax", "0.5"}, {"imMaxInt", "1000"}, {"imChan0apGain", "50"}});
  EXPECT_EQ(load()->signal().table[0].gain, 10);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("probe-file"), HasSubstr("no muxTbl")));
}

TEST_F(SpikeGlx, TheCalibratedRateIsKept) {
  change({{"imSampRate", "30000.352941"}});
  EXPECT_NEAR(load()->signal().rate.seconds(108001271), 3600.00001, 5e-6);
}

TEST_F(SpikeGlx, ACutOrMisdescribedFileGivesItsWholeFramesAndOneWarning) {
  change({{"nSavedChans", "385"}, {"snsApLfSy", "384,0,1"}, {"snsSaveChanSubset", "0:383,768"}});
  for (const char* claim : {"", "99999999999", "770", "77007", "many"}) {
    change({{"fileSizeBytes", claim}});
    for (const std::size_t bytes : {77000, 77007}) {
      EXPECT_EQ(load(bytes)->frames(), 100);
      EXPECT_THAT(warnings, ElementsAre(HasSubstr("reading 100 whole frames"))) << claim;
    }
  }
}

TEST_F(SpikeGlx, NidqHasFourKindsOfChannel) {
  keys = {{"niSampRate", "25000"}, {"niAiRangeMax", "4"}, {"niMNGain", "200"},
          {"niMAGain", "2"},       {"nSavedChans", "4"},  {"snsMnMaXaDw", "1,1,1,1"}};
  const auto recording = load();
  using enum ChannelKind;
  EXPECT_THAT(each(*recording, &Channel::kind), ElementsAre(electrode, analog, analog, digital));
  EXPECT_THAT(each(*recording, &Channel::gain), ElementsAre(0.6103515625, 0x1p-14, 0x1p-13, 1));
  EXPECT_THAT(each(*recording, &Channel::unit), ElementsAre("uV", "V", "V", ""));
}

TEST_F(SpikeGlx, ADamagedHeaderIsRefusedByKey) {
  const Keys sound = keys;
  for (const auto& [key, value] : std::vector<std::pair<std::string, std::string>>{
           {"nSavedChans", "4000000000"},
           {"nSavedChans", "0"},
           {"nSavedChans", ""},
           {"snsApLfSy", "4,0,2"},
           {"snsSaveChanSubset", "0:4000000000"},
           {"snsSaveChanSubset", "0:2"},
           {"imSampRate", "30000,39"},
           {"imSampRate", "nan"},
           {"imSampRate", "-1"},
           {"imSampRate", ""},
           {"imMaxInt", "0"},
           {"~imroTbl", ""},
           {"~imroTbl", "(0,384)(0 0 0 500 250 1)(1 0"},
           {"~imroTbl", table("0,384", 384, "# 0 0 0 250 1")},
           {"~snsShankMap", "(1,2,480)(0:0:0:1)"},
           {"~snsGeomMap", table("NP1000,1,0,70", 4, "0:x:0:1")}}) {
    keys = sound;
    keys[key] = value;
    EXPECT_THAT([&] { load(); }, refuses(key.substr(1))) << key << '=' << value;
  }
}

}  // namespace
}  // namespace dsp::test
