#include "tests/core/io/recordings.h"

namespace dsp::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Probeinterface : public Recordings {
 protected:
  /// For a recording of three channels.
  std::unique_ptr<Recording> load(const std::string& probes) {
    scratch.write("a.dat", "");
    return open("a.dat", {.probe_file = scratch.write("p.json", "\xEF\xBB\xBF{\"probes\": [" + probes + "]}"),
                          .channels = 3,
                          .rate_hz = 1});
  }
  static std::string three_contacts(const std::string& more) {
    return R"({"si_units": "um", "contact_positions": [[0, 10], [0, 20], [5, 30]])" + more + "}";
  }
};

TEST_F(Probeinterface, ContactsGoToTheChannelsTheyAreWiredTo) {
  const auto recording =
      load(three_contacts(R"(, "device_channel_indices": [2, 0, 1], "shank_ids": ["9", "9", "10"])"));
  EXPECT_THAT(each(*recording, &Channel::position),
              ElementsAre(Position{0, 20}, Position{5, 30}, Position{0, 10}));
  EXPECT_THAT(each(*recording, &Channel::group), ElementsAre(0, 1, 0));
}

TEST_F(Probeinterface, EachProbeHasItsOwnUnitAndGroups) {
  const auto recording =
      load(three_contacts(R"(, "device_channel_indices": [0, -1, 1])") +
           R"(, {"si_units": "mm", "contact_positions": [[1, 0.5, 0.25]], "device_channel_indices": [2]})");
  EXPECT_EQ(recording->signal().table[2].position, (Position{1000, 500, 250}));
  EXPECT_THAT(each(*recording, &Channel::group), ElementsAre(0, 0, 1));
}

TEST_F(Probeinterface, AnUnwiredChannelStepsAside) {
  const auto recording = load(three_contacts(R"(, "device_channel_indices": [0, -1, 2])"));
  EXPECT_THAT(each(*recording, &Channel::position),
              ElementsAre(Position{0, 10}, std::nullopt, Position{5, 30}));
  EXPECT_THAT(each(*recording, &Channel::usable), ElementsAre(true, false, true));
}

TEST_F(Probeinterface, WithoutWiringTheOrderIsAssumedAloud) {
  EXPECT_EQ(load(three_contacts(""))->signal().table[2].position, (Position{5, 30}));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("no device_channel_indices")));
}

TEST_F(Probeinterface, WhatCannotBeRightIsRefused) {
  const auto wiring = [&](const std::string& list) {
    return [this, list] { load(three_contacts(R"(, "device_channel_indices": )" + list)); };
  };
  EXPECT_THAT(wiring("[0, 1, 3]"), refuses("channel 3"));
  EXPECT_THAT(wiring("[0, 1, 1]"), refuses("two contacts to channel 1"));
  EXPECT_THAT(wiring("[0, 1]"), refuses("2 device_channel_indices for 3 contacts"));
  EXPECT_THAT(wiring("[0, 1, 1.5]"), refuses("device_channel_indices[2] is 1.5"));
  EXPECT_THAT(wiring("[-1, -1, -1]"), refuses("wires no contact"));
  EXPECT_THAT(wiring("[0, 1"), refuses("is not valid JSON"));
  EXPECT_THAT([&] { load(R"({"si_units": "um", "contact_positions": [[0, 0]]})"); },
              refuses("1 contacts for 3"));
  EXPECT_THAT([&] { load(R"({"si_units": "in", "contact_positions": []})"); },
              refuses("must be um, mm or m"));
  EXPECT_THAT([&] { load(R"({"si_units": "um"})"); }, refuses("contact_positions"));
}

}  // namespace
}  // namespace dsp::test
