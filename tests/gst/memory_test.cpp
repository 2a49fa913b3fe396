#include "gst/dsp/memory.h"

#include <gmock/gmock.h>
#include <gst/base/gstbasesrc.h>

#include <cmath>

#include "core/device/transfers.h"
#include "tests/gst/harness/harness.h"
#include "tests/gst/harness/on_each_context.h"

namespace dsp::gst::test {
namespace {

using testing::ElementsAre;

std::vector<float> floats_of(GstBuffer* buffer) {
  std::vector<float> values(gst_buffer_get_size(buffer) / sizeof(float));
  gst_buffer_extract(buffer, 0, values.data(), values.size() * sizeof(float));
  return values;
}

void set_first(GstBuffer* buffer, float value) { gst_buffer_fill(buffer, 0, &value, sizeof value); }

class DspMemory : public OnEachContext {
 protected:
  static Owned<GstBuffer> block_of(const Buffer<float>& samples) {
    return new_buffer({samples.as<std::byte>(), true});
  }
  static Buffer<float> one_to_four() { return upload<float>(stream(), {1, 2, 3, 4}); }
  std::uint64_t downloads() { return count_of(context(), "downloads"); }
};
DSP_ON_EACH_BACKEND(DspMemory);

TEST_P(DspMemory, IsDownloadedAtTheFirstMapOnly) {
  const Buffer<float> samples = one_to_four();
  const std::uint64_t before = downloads();
  const auto buffer = block_of(samples);
  EXPECT_TRUE(gst_memory_is_type(gst_buffer_peek_memory(buffer.get(), 0), GST_DSP_MEMORY_TYPE));
  EXPECT_EQ(downloads(), before);
  EXPECT_THAT(floats_of(buffer.get()), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(floats_of(buffer.get()), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(downloads(), before + (samples.is_host_visible() ? 0 : 1));
}

TEST_P(DspMemory, PartsAndCopiesStayOnTheDevice) {
  const auto buffer = block_of(one_to_four());
  const std::uint64_t before = downloads();
  const auto part = own(gst_buffer_copy_region(buffer.get(), GST_BUFFER_COPY_MEMORY, 4, 8));
  const auto copy = own(gst_buffer_copy_deep(part.get()));
  const auto samples = samples_on(device(), copy.get());
  EXPECT_EQ(downloads(), before);
  ASSERT_TRUE(samples && samples->is_block);
  EXPECT_THAT(download(stream(), samples->bytes.as<float>()), ElementsAre(2, 3));
  EXPECT_THAT(floats_of(part.get()), ElementsAre(2, 3));
}

TEST_P(DspMemory, AWriteReachesNeitherACopyNorABlockThatAnOpKeeps) {
  const Buffer<float> kept = one_to_four();
  const auto buffer = block_of(kept);
  const auto copy = own(gst_buffer_copy_deep(buffer.get()));
  set_first(buffer.get(), 10);
  const auto later_copy = own(gst_buffer_copy_deep(buffer.get()));
  set_first(buffer.get(), 20);
  set_first(copy.get(), 30);
  EXPECT_THAT(floats_of(buffer.get()), ElementsAre(20, 2, 3, 4));
  EXPECT_THAT(floats_of(copy.get()), ElementsAre(30, 2, 3, 4));
  EXPECT_THAT(floats_of(later_copy.get()), ElementsAre(10, 2, 3, 4));
  EXPECT_THAT(download(stream(), kept), ElementsAre(1, 2, 3, 4));
}

TEST_P(DspMemory, ACopyMadeDuringAWriteDoesNotFollowIt) {
  const auto buffer = block_of(one_to_four());
  GstMapInfo map;
  ASSERT_TRUE(gst_buffer_map(buffer.get(), &map, GST_MAP_READWRITE));
  const auto copy = own(gst_buffer_copy_deep(buffer.get()));
  std::memset(map.data, 0, map.size);
  gst_buffer_unmap(buffer.get(), &map);
  EXPECT_THAT(floats_of(copy.get()), ElementsAre(1, 2, 3, 4));
}

TEST_P(DspMemory, WhatTheHostWroteIsTakenInAfresh) {
  auto buffer = block_of(one_to_four());
  set_first(buffer.get(), NAN);
  Harness harness("dspupload", context());
  harness.announce("audio/x-raw(memory:DspDevice),format=F32LE,layout=interleaved,channels=2,rate=100");
  harness.push(std::move(buffer));
  EXPECT_THAT(harness.end().values<float>(), ElementsAre(3, 2, 3, 4));
}

TEST_P(DspMemory, PartsThatCutASampleOrSpanMemoriesAreReadRight) {
  const auto allocator = own(gst_dsp_allocator_new(context()));
  const auto pinned = own(gst_buffer_new_allocate(allocator.get(), 7, nullptr));
  gst_buffer_fill(pinned.get(), 0, "\xff\x00\x40\x00\x20\x00\x10", 7);
  Harness harness("dspupload", context());
  harness.announce("audio/x-raw,format=S16LE,layout=interleaved,channels=1,rate=100");
  const auto part = [&](gsize first, gsize size) {
    return gst_buffer_copy_region(pinned.get(), GST_BUFFER_COPY_MEMORY, first, size);
  };
  harness.push(own(part(1, 6)));
  harness.push(own(gst_buffer_append(part(5, 2), part(1, 2))));
  EXPECT_THAT(harness.end().values<float>(), ElementsAre(0.5, 0.25, 0.125, 0.125, 0.5));
}

TEST_P(DspMemory, OutlivesItsPipelineAndItsContext) {
  Owned<GstSample> sample;
  {
    Pipeline pipeline(
        fmt::format("audiotestsrc num-buffers=1 samplesperbuffer=2 wave=square volume=0.5 ! "
                    "audio/x-raw,format=F64LE ! dspcontext backend={} ! dspupload ! appsink name=end",
                    name_of(GetParam())));
    ASSERT_TRUE(pipeline.set_state(GST_STATE_PAUSED));
    GstSample* preroll = nullptr;
    g_signal_emit_by_name(pipeline["end"], "pull-preroll", &preroll);
    sample = own(preroll);
  }
  EXPECT_THAT(floats_of(gst_sample_get_buffer(sample.get())), ElementsAre(0.5, 0.5));
}

TEST_P(DspMemory, TheAllocatorKeepsToItsParameters) {
  const auto allocator = own(gst_dsp_allocator_new(context()));
  GstAllocationParams wishes{
      .flags = GST_MEMORY_FLAG_ZERO_PREFIXED, .align = 4095, .prefix = 3, .padding = 5};
  const auto memory = own(gst_allocator_alloc(allocator.get(), 100, &wishes));
  GstMapInfo map;
  ASSERT_TRUE(gst_memory_map(memory.get(), &map, GST_MAP_WRITE));
  EXPECT_EQ(map.size, 100);
  EXPECT_EQ(map.maxsize, 105);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(map.data) % 4096, 3);
  EXPECT_EQ(map.data[-1], 0);
  gst_memory_unmap(memory.get(), &map);
  EXPECT_EQ(gst_allocator_alloc(allocator.get(), gsize{1} << 60, nullptr), nullptr);
}

TEST_P(DspMemory, AStockSourceIsOfferedPinnedMemoryWhereThereIsABus) {
  Pipeline pipeline("audiotestsrc name=source num-buffers=1 ! dspupload ! fakesink", context());
  ASSERT_TRUE(pipeline.set_state(GST_STATE_PAUSED));
  GstAllocator* allocator = nullptr;
  gst_base_src_get_allocator(GST_BASE_SRC(pipeline["source"]), &allocator, nullptr);
  EXPECT_EQ(GST_IS_DSP_ALLOCATOR(own(allocator).get()), GetParam() != Backend::cpu);
}

}  // namespace
}  // namespace dsp::gst::test
