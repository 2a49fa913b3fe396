#include "gst/base/merge.h"

namespace dsp::gst {
namespace {

struct MergeElement {
  using Settings = NoSettings;
  static constexpr About about{
      "dspmerge", "Channel merger", "Filter/Converter/Audio",
      "Joins signals of one rate side by side, in the order of their pads and aligned by frame index; frames "
      "that not all have are dropped, with a warning"};
  static Properties<Settings> properties() { return {}; }
};

struct DescribedMerge final : Described<Merge, MergeElement> {
  explicit DescribedMerge(GstElement* element) : Described(element) {}
};

const Registration<DescribedMerge> merge_element;

}  // namespace
}  // namespace dsp::gst
