#include <cstring>

#include "core/engine/downloader.h"
#include "core/engine/uploader.h"
#include "tests/core/engine/op_fixture.h"

namespace dsp {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

/// Counts as a file of that format holds them.
std::vector<std::byte> stored(const std::vector<double>& counts, SampleFormat format) {
  std::vector<std::byte> bytes;
  for (const double count : counts) {
    const std::uint64_t bits = format == SampleFormat::f64 ? std::bit_cast<std::uint64_t>(count)
                               : format == SampleFormat::f32
                                   ? std::bit_cast<std::uint32_t>(static_cast<float>(count))
                                   : static_cast<std::uint64_t>(static_cast<std::int64_t>(count));
    for (std::size_t byte = 0; byte < traits(format).bytes; ++byte)
      bytes.push_back(static_cast<std::byte>(bits >> 8 * byte));
  }
  return bytes;
}

class Conversion : public OpTest {
 protected:
  std::vector<float> take_in(const std::vector<double>& counts, SampleFormat format,
                             const ChannelTable& table) {
    Uploader uploader(context_for(table), format);
    const Block block = uploader.process(stored(counts, format), 0);
    uploader.drain();
    return download(stream(), block.samples);
  }

  std::vector<std::byte> put_out(const std::vector<float>& values, const Storage& settings,
                                 const ChannelTable& table) {
    Downloader outlet(context_for(table), settings);
    const Bytes bytes = outlet.process({upload(stream(), values), table.size()});
    outlet.drain();
    return download(stream(), bytes);
  }
};
DSP_ON_EACH_BACKEND(Conversion);

TEST_P(Conversion, EveryFormatGoesInAndComesOutUnchanged) {
  on_each_target([&] {
    for (const SampleFormat format : sample_formats) {
      for (const std::size_t channels : {1, 3, 385}) {
        SCOPED_TRACE(std::string(traits(format).name) + " x " + std::to_string(channels));
        const SampleTraits& sample = traits(format);
        ChannelTable table(channels);
        for (std::size_t index = 0; index < channels; ++index) {
          table[index].gain = sample.is_float ? 1 : std::ldexp(1, static_cast<int>(index % 5));
          table[index].offset = -sample.natural_zero() * table[index].gain;
        }
        std::vector<double> counts;
        std::vector<float> expected;
        for (std::size_t index = 0; index < 11 * channels; ++index) {
          // From the lowest count up, in steps that float32 holds exactly.
          const double count = (static_cast<double>(index * 37 % 256) / 128 - 1) * sample.full_scale();
          counts.push_back(count + sample.natural_zero());
          expected.push_back(static_cast<float>(count * table[index % channels].gain));
        }
        EXPECT_TRUE(take_in(counts, format, table) == expected);
        EXPECT_TRUE(put_out(expected, {format}, physical_table(table, format)) == stored(counts, format));
      }
    }
  });
  EXPECT_THAT(warnings, testing::IsEmpty());
}

TEST_P(Conversion, DoublesAreRoundedToTheNearestFloat) {
  const std::vector counts{0.1, -1 - 0x1p-24, 1 + 0x3p-24, 1e-300, 2 - 0x1p-30};
  EXPECT_THAT(take_in(counts, SampleFormat::f64, ChannelTable(1)),
              ElementsAre(0.1F, -1.0F, 1 + 0x1p-22F, 0.0F, 2.0F));
}

TEST_P(Conversion, ASmallSignalOnALargeOffsetKeepsItsDigits) {
  const auto values = take_in({32769}, SampleFormat::u16, {{.gain = 0.195, .offset = -32768 * 0.195}});
  EXPECT_THAT(values, ElementsAre(testing::FloatEq(0.195F)));
}

TEST_P(Conversion, NanAndInfinityHoldTheLastValueAndAreCounted) {
  for (const SampleFormat format : {SampleFormat::f32, SampleFormat::f64}) {
    warnings.clear();
    EXPECT_THAT(take_in({1, NAN, INFINITY, -INFINITY, 2}, format, ChannelTable(1)),
                ElementsAre(1, 1, 1, 1, 2));
    EXPECT_THAT(warnings, ElementsAre(StartsWith("3 samples were NaN")));
  }
}

TEST_P(Conversion, IntegersAreRoundedToNearestAndClipped) {
  on_each_target([&] {
    warnings.clear();
    EXPECT_EQ(
        put_out({11.98F, -11.98F, 0.6F, -0.6F, 2.5F, 65535, -1e30F}, {SampleFormat::s16, 1}, ChannelTable(1)),
        stored({12, -12, 1, -1, 2, 32767, -32768}, SampleFormat::s16));
    EXPECT_EQ(put_out({3e9F, -3e9F, 7}, {SampleFormat::s32, 1}, ChannelTable(1)),
              stored({2147483647, -2147483648.0, 7}, SampleFormat::s32));
    EXPECT_THAT(warnings,
                ElementsAre(StartsWith("2 samples were clipped"), StartsWith("2 samples were clipped")));
  });
}

TEST_P(Conversion, ADigitalWordKeepsItsHighestBit) {
  const ChannelTable table{{.gain = 2}, {.kind = ChannelKind::digital}};
  EXPECT_THAT(take_in({-3, -32704}, SampleFormat::s16, table), ElementsAre(-6, 0x8040));
  EXPECT_EQ(put_out({-6, 0x8040}, {SampleFormat::s16}, physical_table(table, SampleFormat::s16)),
            stored({-3, -32704}, SampleFormat::s16));
}

}  // namespace
}  // namespace dsp
