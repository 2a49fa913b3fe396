#include <thread>

#include "core/device/pool.h"
#include "tests/core/device/exercises.h"
#include "tests/core/device/lazy_device.h"
#include "tests/core/device/on_each_backend.h"

namespace dsp {
namespace {

constexpr std::size_t size = 4099;

bool chain_is_seen_from_another_stream(Device& device, std::uint32_t slow) {
  const Words buffer = upload(device.stream(0), counting(size)), result(device, size);
  for (int step = 0; step < 300; ++step) add(device.stream(0), buffer, buffer, 1, slow / 100);
  add(device.stream(1), buffer, result, 0);
  return download(device.stream(1), result) == counting(size, 300);
}

bool write_in_place_is_seen_by_a_third_stream(Device& device, std::uint32_t slow) {
  const Words buffer = upload(device.stream(0), counting(size)), result(device, size);
  device.stream(0).finish();
  add(device.stream(1), buffer, buffer, 7, slow);
  copy(device.stream(2), buffer, result);
  return download(device.stream(2), result) == counting(size, 7);
}

bool recycled_buffer_waits_for_its_readers(Device& device, std::uint32_t slow) {
  Pool pool(device);
  const Words first_result(device, size), second_result(device, size);
  std::uintptr_t address = 0;
  {
    const Words buffer = pool.take<std::uint32_t>(size);
    address = buffer.memory()->address();
    write(device.stream(0), counting(size), buffer);
    device.stream(0).finish();
    add(device.stream(1), buffer, first_result, 1, slow);
    add(device.stream(2), buffer, second_result, 2);
  }
  const Words recycled = pool.take<std::uint32_t>(size);
  EXPECT_EQ(recycled.memory()->address(), address);
  fill(device.stream(0), recycled, 0xdead);
  device.stream(0).finish();
  return download(device.stream(1), first_result) == counting(size, 1) &&
         download(device.stream(2), second_result) == counting(size, 2);
}

TEST(LazyStreams, GiveTheRightValuesWithTheirWaitsAndWrongOnesWithout) {
  if (kernels::checked) GTEST_SKIP() << "a checked launch waits for its verdict";
  for (const auto holds : {chain_is_seen_from_another_stream, write_in_place_is_seen_by_a_third_stream,
                           recycled_buffer_waits_for_its_readers}) {
    for (const bool heeds_waits : {true, false})
      EXPECT_EQ(holds(*std::make_shared<LazyDevice>(heeds_waits), 0), heeds_waits);
  }
}

class Streams : public OnEachBackend {
 protected:
  /// Long enough for a stream that did not wait to overtake. A software device is slow as it is.
  static std::uint32_t slow() { return device().info().is_software ? 2000 : 2'000'000; }
};
DSP_ON_EACH_BACKEND(Streams);

TEST_P(Streams, AChainOfLaunchesIsSeenFromAnotherStream) {
  EXPECT_TRUE(chain_is_seen_from_another_stream(device(), slow()));
}

TEST_P(Streams, AWriteInPlaceIsSeenByAThirdStream) {
  EXPECT_TRUE(write_in_place_is_seen_by_a_third_stream(device(), slow()));
}

TEST_P(Streams, ARecycledBufferWaitsForItsReaders) {
  EXPECT_TRUE(recycled_buffer_waits_for_its_readers(device(), slow()));
}

TEST_P(Streams, TheDeviceWaitsBetweenThemAndNotTheHost) {
  if (kernels::checked) GTEST_SKIP() << "a checked launch waits for its verdict";
  const Words buffer = upload(stream(0), counting(size));
  for (const int index : {0, 1, 2}) stream(index).finish();
  const std::uint64_t host_waits = device().counts().host_waits,
                      stream_waits = device().counts().stream_waits;
  for (const int index : {0, 1, 2}) add(stream(index), buffer, buffer, 1, slow());
  EXPECT_EQ(device().counts().host_waits, host_waits);
  EXPECT_EQ(device().counts().stream_waits - stream_waits, device().info().is_asynchronous() ? 2 : 0);
  EXPECT_TRUE(download(stream(0), buffer) == counting(size, 3));
}

TEST_P(Streams, TheHostWaitsBeforeItOverwritesAnUploadsSource) {
  const Words pinned(device(), size, Space::host), target = zeros<std::uint32_t>(stream(), size);
  std::ranges::copy(counting(size), pinned.on_host(Access::write).begin());
  add(stream(), target, target, 1, slow());
  copy(device().transfer_stream(), pinned, target);
  std::ranges::fill(pinned.on_host(Access::write), 0);
  EXPECT_TRUE(download(stream(), target) == counting(size));
}

TEST_P(Streams, ManyThreadsMayShareThem) {
  const Words shared = upload(stream(), counting(size));
  std::vector<std::jthread> threads;
  for (std::uint32_t thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, &own = stream(thread % 2), thread] {
      Pool pool(own.device());
      for (std::uint32_t round = 0; round < 50; ++round) {
        const Words result = pool.take<std::uint32_t>(size);
        add(own, shared, result, thread * 100 + round);
        EXPECT_TRUE(download(own, result) == counting(size, thread * 100 + round));
      }
    });
  }
}

}  // namespace
}  // namespace dsp
