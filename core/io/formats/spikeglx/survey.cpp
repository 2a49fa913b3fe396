#include "core/io/formats/spikeglx/survey.h"

#include <bit>

#include "core/base/error.h"
#include "core/base/text.h"

namespace dsp::spikeglx {
namespace {

/// A bank that SpikeGLX has exported from a survey keeps the survey's keys, apart from the switches.
bool lacks_switches(const Meta& meta) {
  const bool has_several =
      parse_number<int>(meta.text("imSvyMaxBnk")) > 0 || parse_number<int>(meta.text("imSvyNShanks")) > 1;
  return has_several && !meta.has("svySegStartSecs") && !meta.has("fileSizeBytes");
}

/// The first shank that works.
std::size_t first_shank(const Meta& meta) {
  const unsigned working = parse_number<unsigned>(meta.text("imDatPrb_sr_mask")).value_or(0);
  return working == 0 ? 0 : std::countr_zero(working);
}

}  // namespace

std::vector<SurveyedBank> surveyed_banks(const Meta& meta) {
  if (meta.text("imIsSvyRun") != "true") return {};
  if (!meta.has("svySBTT")) {
    if (!lacks_switches(meta)) return {};
    fail(ErrorCode::format,
         "{} is of an unfinished survey, so nothing says when the probe changed its bank; to read it as one "
         "bank, set imIsSvyRun=false there",
         meta.label());
  }
  // The rows are (shank, bank, switched, settled), in frames of the AP band. The table has no header.
  const std::string origin = meta.label() + ": svySBTT";
  Table switches = parse_table(origin, meta.text("svySBTT"));
  switches.rows.insert(switches.rows.begin(), switches.header);
  const bool is_lf = meta.saved_counts("snsApLfSy", 3)[1] > 0;
  const auto frame_at = [&](double ap_frame) {
    return static_cast<std::int64_t>(std::clamp(ap_frame, 0.0, 0x1p53) / (is_lf ? 12 : 1));
  };
  // The LF band takes 1.5 s longer to settle.
  const auto settled_at = [&](double ap_frame) { return frame_at(ap_frame + (is_lf ? 45000 : 0)); };

  std::vector<SurveyedBank> banks;
  // Before 2025 the start of the run had no row.
  if (switches.header.number(2) != 0) {
    const double settling_s = parse_number<double>(meta.text("imSvySettleSec")).value_or(2);
    banks.push_back({first_shank(meta), 0, {settled_at(30000 * settling_s), INT64_MAX}, true});
  }
  for (double last = 0; const Fields& row : switches.rows) {
    if (row.number(2) < last || row.number(3) < row.number(2))
      fail(ErrorCode::format, "{} goes back in time", origin);
    last = row.number(2);
    if (!banks.empty()) banks.back().frames.end = frame_at(last);
    banks.push_back({row.count(0), row.count(1), {settled_at(row.number(3)), INT64_MAX}, banks.empty()});
  }
  if (banks.size() == 1) banks.clear();
  return banks;
}

}  // namespace dsp::spikeglx
