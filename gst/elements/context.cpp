// dspcontext: chooses the device for the elements around it. It opens the device on the way to READY, before
// any other element looks for one.
#include "gst/dsp/context.h"

#include "core/run/check/choose_device.h"
#include "core/run/device_options.h"
#include "gst/base/element.h"
#include "gst/dsp/context_search.h"

namespace dsp::gst {
namespace {

struct ContextDescription {
  struct Settings : DeviceSettings {
    std::optional<double> max_latency_s;
  };
  static constexpr About about{
      "dspcontext", "Signal processing context", "Generic",
      "Chooses whether the dsp elements compute on the CPU or a GPU, and on which. If a pipeline has "
      "several, each element uses the nearest one upstream, or else the nearest downstream",
      false};
  static OptionTable<Settings> options() {
    const OptionTable<DeviceSettings> shared = device_options();
    OptionTable<Settings> table(shared.begin(), shared.end());
    table.push_back(
        number("max-latency", &Settings::max_latency_s, {0, 1e9},
               "Longest look-ahead of any chain of stages that passes through this element, in seconds. "
               "A slower chain is an error. If it is not set, a live chain gives a warning beyond 1 s")
            .changeable(When::null));
    return table;
  }
};

class ContextElement final : public Described<Element, ContextDescription> {
 public:
  static void init_class(GstElementClass* type) {
    add_pad_template(type, GST_PAD_SINK, own(gst_caps_new_any()));
    add_pad_template(type, GST_PAD_SRC, own(gst_caps_new_any()));
  }

  explicit ContextElement(GstElement* element) : Described(element, GST_STATE_READY) {
    GstPad* sink = add_pad("sink");
    source_ = add_pad("src");
    gst_pad_set_chain_function(sink, [](GstPad*, GstObject* parent, GstBuffer* buffer) {
      return gst_pad_push(as<ContextElement>(parent).source_, buffer);
    });
    for (GstPad* pad : {sink, source_}) {
      GST_PAD_SET_PROXY_CAPS(pad);
      GST_PAD_SET_PROXY_ALLOCATION(pad);
      gst_pad_set_query_function(pad, [](GstPad* asked, GstObject* parent, GstQuery* query) -> gboolean {
        return answer_with_offer(GST_ELEMENT(parent), query) || gst_pad_query_default(asked, parent, query);
      });
    }
  }

 private:
  void start() override { offer_context(element(), choose(settings()).get()); }
  void stop() noexcept override { offer_context(element(), nullptr); }
  [[nodiscard]] bool demands_strictness() const override { return settings().is_strict; }
  [[nodiscard]] std::optional<double> demanded_bridge_s() const override {
    return is_set(values().index_of("bridge")) ? std::optional(settings().bridge_s) : std::nullopt;
  }
  [[nodiscard]] std::optional<double> max_latency_s() const override { return settings().max_latency_s; }

  Owned<GstDspContext> choose(const Settings& wanted) {
    const auto on_device_of = [&](GstDspContext* other) {
      return new_context(stream_of(other).device().shared_from_this(), wanted.stream);
    };
    auto application = application_context(element());
    if (application && wanted.backend == Backend::automatic && wanted.index == 0 && wanted.threads == 0) {
      return wanted.stream == 0 ? std::move(application) : on_device_of(application.get());
    }
    // Streams of one device share memory, so a device that the pipeline already has is not opened again.
    for (const Offer& offer : offers_in_pipeline(element())) {
      const Settings other = as<ContextElement>(offer.element.get()).settings();
      if (other.backend == wanted.backend && other.index == wanted.index && other.threads == wanted.threads) {
        return on_device_of(offer.context.get());
      }
    }
    return new_context(choose_device(wanted, logger()), wanted.stream);
  }

  GstPad* source_;
};

const ElementRegistration<ContextElement> context_element;

}  // namespace
}  // namespace dsp::gst
