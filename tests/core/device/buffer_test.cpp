#include <gmock/gmock.h>

#include "core/base/error.h"
#include "core/device/pool.h"
#include "kernels/copy/set_words.k"
#include "tests/core/device/exercises.h"
#include "tests/core/device/on_each_backend.h"

namespace dsp {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::size_t awkward = 1'000'003;

using Buffers = OnEachBackend;
DSP_ON_EACH_BACKEND(Buffers);

TEST_P(Buffers, ComeBackAsUploaded) {
  for (const std::size_t size : {std::size_t{0}, std::size_t{1}, awkward}) {
    EXPECT_TRUE(download(stream(), upload(stream(), counting(size))) == counting(size)) << size;
  }
}

TEST_P(Buffers, AreSizedByTheirElementType) {
  const std::vector<std::int16_t> shorts{1, -2, 3};
  EXPECT_EQ(upload(stream(), shorts).bytes(), 6);
  EXPECT_EQ(download(stream(), upload(stream(), shorts)), shorts);
  EXPECT_THAT(download(stream(), upload(stream(), std::vector{0.1, 1e300})), ElementsAre(0.1, 1e300));
}

TEST_P(Buffers, AShortWriteLeavesTheRestAlone) {
  const Words buffer = upload(stream(), counting(awkward));
  write(stream(), counting(3, 70), buffer);
  auto expected = counting(awkward);
  std::iota(expected.begin(), expected.begin() + 3, 70);
  EXPECT_TRUE(download(stream(), buffer) == expected);
}

TEST_P(Buffers, TheKernelOfShortCopiesAndFillsStaysWithinItsView) {
  const Words from = upload(stream(), counting(2, 70)), to = upload(stream(), counting(7));
  for (const std::uint32_t copies : {0U, 1U}) {
    Launch launch(stream());
    launch.run(KernelHandle(device(), kernels::set_words),
               {.x = launch.in(from),
                .y = launch.out(to.view(1 + 3 * copies, 2)),
                .count = 2,
                .copies = copies,
                .filling = 9},
               Grid::per_element(2));
  }
  EXPECT_THAT(download(stream(), to), ElementsAre(0, 9, 9, 3, 70, 71, 6));
}

TEST_P(Buffers, WritesKeepTheStreamsOrder) {
  const Words reused(device(), 4), results(device(), 12);
  for (std::uint32_t round = 0; round < 3; ++round) {
    write(stream(), counting(4, 4 * round), reused);
    add(stream(), reused, results.view(4 * round, 4), 100, 10000);
  }
  EXPECT_EQ(download(stream(), results), counting(12, 100));
}

TEST_P(Buffers, AWriteThatOwnsItsSourceNeedsNoOtherMemory) {
  const Words target(device(), awkward);
  Words pinned(device(), awkward, Space::host);
  std::ranges::copy(counting(awkward), pinned.on_host(Access::write).begin());
  const std::uint64_t allocations = device().counts().allocations;
  copy(stream(), std::exchange(pinned, {}), target);
  EXPECT_EQ(device().counts().allocations, allocations);
  EXPECT_TRUE(download(stream(), target) == counting(awkward));
}

TEST_P(Buffers, ZerosFillAndCopyWorkOnViews) {
  const Buffer<float> buffer = zeros<float>(stream(), awkward);
  fill(stream(), buffer.view(1, 2), 2.5F);
  copy(stream(), buffer.view(0, 3), buffer.view(awkward - 3, 3));
  std::vector<float> expected(awkward);
  expected[1] = expected[2] = expected[awkward - 2] = expected[awkward - 1] = 2.5F;
  EXPECT_TRUE(download(stream(), buffer) == expected);
}

TEST_P(Buffers, DownloadingARangeMovesOnlyItsBytes) {
  const Words buffer = upload(stream(), counting(awkward));
  const std::uint64_t before = device().counts().downloaded_bytes;
  EXPECT_THAT(download(stream(), buffer.view(0, 2)), ElementsAre(0, 1));
  EXPECT_THAT(download(stream(), buffer.view(500'000, 3)), ElementsAre(500'000, 500'001, 500'002));
  EXPECT_EQ(device().counts().downloaded_bytes - before, device().info().is_asynchronous() ? 20 : 0);
}

TEST_P(Buffers, AViewSharesItsParentsMemory) {
  const Words parent = upload(stream(), counting(6));
  add(stream(), parent.view(2, 3).view(1, 2), parent.view(2, 3).view(1, 2), 10);
  EXPECT_THAT(download(stream(), parent), ElementsAre(0, 1, 2, 13, 14, 5));
}

TEST_P(Buffers, WhatDoesNotFitIsRefused) {
  const Words buffer(device(), 4);
  EXPECT_THROW(static_cast<void>(buffer.view(3, 2)), Error);
  EXPECT_THROW(static_cast<void>(buffer.view(2, SIZE_MAX)), Error);
  EXPECT_THROW(write(stream(), counting(5), buffer), Error);
  EXPECT_THROW(copy(stream(), Words(device(), 5), buffer), Error);
}

TEST_P(Buffers, MoreElementsThanAnIndexReachesAreRefused) {
  for (const std::size_t size : {std::size_t{1} << 31, (std::size_t{1} << 32) + 1, std::size_t{1} << 62}) {
    EXPECT_THAT([&] { Buffer<float>(device(), size); }, ThrowsMessage<Error>(HasSubstr("2147483647")));
  }
}

TEST_P(Buffers, RunningOutOfMemoryLeavesTheDeviceUsable) {
  try {
    const Bytes huge(device(), device().limits().allocation_bytes + 1);
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::memory);
  }
  EXPECT_EQ(download(stream(), upload(stream(), counting(3))), counting(3));
}

TEST_P(Buffers, KeepTheirDeviceAlive) {
  std::shared_ptr<Device> own = open_device({.backend = GetParam()});
  const std::weak_ptr<Device> watcher = own;
  Words buffer = Pool(*own).take<std::uint32_t>(3);
  write(own->stream(), counting(3), buffer);
  own.reset();
  EXPECT_EQ(download(buffer.memory()->device().stream(), buffer), counting(3));
  buffer = {};
  EXPECT_TRUE(watcher.expired());
}

TEST_P(Buffers, OfAnotherDeviceAreRefused) {
  const Words foreign(*open_device({.backend = Backend::cpu}), 4);
  EXPECT_THAT([&] { fill(stream(), foreign, 0); }, ThrowsMessage<Error>(HasSubstr("another device")));
}

TEST_P(Buffers, AWarmPoolAllocatesNothing) {
  Pool pool(device());
  const auto hold_two = [&](std::size_t size) {
    return std::pair(pool.take<float>(size), pool.take<float>(size));
  };
  hold_two(1000);
  const std::uint64_t allocations = device().counts().allocations;
  for (const std::size_t size : {1000, 1, 999, 1000}) {
    const auto [first, second] = hold_two(size);
    EXPECT_NE(first.memory(), second.memory());
  }
  EXPECT_EQ(device().counts().allocations, allocations);
  EXPECT_EQ(pool.take<float>(5000).size(), 5000);
}

}  // namespace
}  // namespace dsp
