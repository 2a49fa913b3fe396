#include <numeric>

#include "tests/core/engine/op_fixture.h"

namespace dsp {
namespace {

class References : public OpTest {
 protected:
  void check(const Samples& input, const ChannelTable& table, const std::string& statistic) {
    const bool is_mean = statistic == "mean";
    Samples right = input;
    for (std::size_t frame = 0; frame < input.frames; ++frame) {
      std::vector<double> counted;
      for (std::size_t channel = 0; channel < input.channels; ++channel) {
        if (table[channel].is_active()) counted.push_back(input(frame, channel));
      }
      const double centre =
          is_mean ? std::reduce(counted.begin(), counted.end()) / static_cast<double>(counted.size())
                  : median(counted);
      for (std::size_t channel = 0; channel < input.channels; ++channel) {
        if (table[channel].kind != ChannelKind::electrode) continue;
        right(frame, channel) = static_cast<float>(input(frame, channel)) - static_cast<float>(centre);
      }
    }
    const auto op = make_op("dspreference statistic=" + statistic, context_for(table));
    on_each_target([&] {
      EXPECT_LE(distance(run(*op, input, {1, 37}).samples, right), is_mean ? 1e-5 * input.peak() : 0)
          << input.channels;
    });
  }
};
DSP_ON_EACH_BACKEND(References);

TEST_P(References, AnyWidthEqualsThePlainLoop) {
  for (const std::size_t channels : {1, 2, 3, 24, 25, 64, 100, 190, 384, 385, 770, 1540, 6144, 65536}) {
    for (const char* statistic : {"median", "mean"}) {
      check(noise(channels > 2000 ? 3 : 50, channels, 3), ChannelTable(channels), statistic);
    }
  }
}

TEST_P(References, TheMedianIsExactWithTiesAndWildValues) {
  for (const std::size_t channels : {4, 63, 384, 2000}) {
    Samples input = noise(60, channels);
    for (std::size_t index = 0; index < input.values.size(); ++index) {
      double& value = input.values[index];
      switch (index / channels % 7) {
        case 0:
          value = std::round(value);
          break;
        case 1:
          value = 100;
          break;
        case 2:
          value = static_cast<float>(std::copysign(std::exp(15 * value), value));
          break;
        case 3:
          value = index % 2 == 0 ? -1e30F : 1e30F;
          break;
        case 4:
          value = static_cast<float>(std::exp(15 * value));
          break;
        case 5:
          // Sums of these overflow.
          value = static_cast<float>(2e38 + 1e37 * value);
          break;
        default:
          value = index % 3 == 0 ? 0.0 : index % 3 == 1 ? -0.0 : value;
      }
    }
    check(input, ChannelTable(channels), "median");
  }
}

TEST_P(References, OnlyUsableElectrodesCountAndOnlyElectrodesChange) {
  for (const std::size_t channels : {6, 385, 2000}) {
    ChannelTable table(channels);
    table[0].kind = ChannelKind::analog;
    table[2].usable = false;
    table.back().kind = ChannelKind::digital;
    for (const char* statistic : {"median", "mean"}) {
      check(noise(40, channels, 3), table, statistic);
    }
  }
}

}  // namespace
}  // namespace dsp
