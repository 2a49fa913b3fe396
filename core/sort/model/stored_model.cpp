#include "core/sort/model/stored_model.h"

#include <cmath>

#include "core/base/error.h"

namespace dsp::sorting {
namespace {

constexpr double model_version = 1;
constexpr std::size_t site_columns = 5, unit_columns = 10;
constexpr double max_knot = 2000;

Array table_of(std::vector<double> values, std::size_t columns) {
  return {{values.size() / columns, columns}, std::move(values)};
}

/// Reads the numbers of one array in turn, and checks each.
class ArrayReader {
 public:
  ArrayReader(const SorterFolder& folder, const std::string& name, std::size_t columns)
      : label_((folder.path() / "model" / (name + ".npy")).string()), columns_(columns) {
    std::optional<Array> array = folder.array("model/" + name + ".npy");
    if (!array)
      fail(ErrorCode::settings,
           "{} is missing; model= takes a folder that gst-dsp-sort has written, with units", label_);
    values_ = std::move(array->values);
    if (values_.size() % columns != 0) damaged();
  }

  [[nodiscard]] std::size_t rows() const { return values_.size() / columns_; }
  double number() {
    if (next_ == values_.size() || !(std::abs(values_[next_]) < 1e30)) damaged();
    return values_[next_++];
  }
  float real() { return static_cast<float>(number()); }
  /// A whole number from `low` to `high`.
  int whole(double low, double high) {
    const double value = number();
    if (value < low || value > high || value != std::floor(value)) damaged();
    return static_cast<int>(value);
  }
  [[noreturn]] void damaged() const {
    fail(ErrorCode::format, "{} is damaged, or does not belong to the files beside it", label_);
  }

 private:
  std::string label_;
  std::size_t columns_, next_ = 0;
  std::vector<double> values_;
};

std::vector<Shank> load_shanks(const SorterFolder& folder, const ChannelTable& table) {
  ArrayReader sites(folder, "sites", site_columns);
  std::vector<Shank> shanks;
  std::vector<std::pair<double, double>> places;
  for (std::size_t row = 0; row < sites.rows(); ++row) {
    const auto channel = static_cast<std::uint32_t>(sites.whole(0, limits::channels));
    if (channel >= table.size() || !table[channel].is_electrode()) {
      fail(ErrorCode::settings, "model={} has an electrode on channel {}, and this recording has none there",
           folder.path().string(), channel);
    }
    shanks.resize(sites.whole(std::max<double>(std::ssize(shanks) - 1, 0), std::ssize(shanks)) + 1);
    shanks.back().channels.push_back(channel);
    shanks.back().shows_drift = sites.whole(0, 1) == 1;
    const double x_um = sites.number();
    places.emplace_back(x_um, sites.number());
  }
  const Sites found(table, shanks);
  for (std::uint32_t site = 0; site < found.count(); ++site) {
    if (std::hypot(found.x_um[site] - places[site].first, found.y_um[site] - places[site].second) > 0.5) {
      fail(ErrorCode::settings,
           "model={} was learned with other sites: its channel {} is at ({:g}, {:g}) µm; give the same "
           "probe-file",
           folder.path().string(), found.channels[site], places[site].first, places[site].second);
    }
    if (site > found.shanks[found.shank_of[site]].first && found.y_um[site] < found.y_um[site - 1])
      sites.damaged();
  }
  return shanks;
}

TimeBasis load_basis(const SorterFolder& folder, Rate rate) {
  const BasisWindow window(rate, stored_filtering(folder.path()).is_causal);
  TimeBasis basis{window, TimeBasis::Columns(window.length, basis_shapes),
                  TimeBasis::Columns(window.length, basis_shapes)};
  ArrayReader numbers(folder, "basis", basis_shapes);
  if (numbers.rows() != 2 * static_cast<std::size_t>(window.length)) numbers.damaged();
  for (TimeBasis::Columns* columns : {&basis.shapes, &basis.filters}) {
    for (float& value : std::span(columns->data(), columns->size())) value = numbers.real();
  }
  return basis;
}

std::vector<Unit> load_units(const SorterFolder& folder, const Sites& sites) {
  ArrayReader fields(folder, "units", unit_columns), knots(folder, "knots", 2),
      weights(folder, "weights", basis_shapes);
  std::vector<Unit> units(fields.rows());
  for (Unit& unit : units) {
    unit.id = fields.whole(Unit::hidden, limits::channels);
    unit.shank = fields.whole(0, std::ssize(sites.shanks) - 1);
    for (float* value :
         {&unit.x_um, &unit.y_um, &unit.low_um, &unit.high_um, &unit.usual_drift_um, &unit.rate_hz})
      *value = fields.real();
    unit.first_knot = fields.whole(-max_knot, max_knot);
    unit.knots.resize(fields.whole(1, max_knot));
    const SiteRange shank = sites.shanks[unit.shank];
    for (Waveform& knot : unit.knots) {
      const auto first = static_cast<std::uint32_t>(knots.whole(shank.first, shank.end - 1));
      knot = Waveform({first, static_cast<std::uint32_t>(knots.whole(first + 1, shank.end))});
      for (Shape& shape : knot.shapes) {
        for (float& weight : shape) weight = weights.real();
      }
    }
  }
  if (!std::ranges::is_sorted(units, lies_before)) fields.damaged();
  return units;
}

}  // namespace

std::map<std::string, Array> model_arrays(const Scene& scene, const std::vector<Shank>& shanks,
                                          const std::vector<Unit>& units, const Filtering& filtering) {
  if (units.empty()) return {};
  const auto append = [](std::vector<double>& to, auto... values) {
    (to.push_back(static_cast<double>(values)), ...);
  };
  std::vector<double> settings, sites, basis, fields, knots, weights;
  append(settings, model_version, scene.rate.hz(), filtering.highpass_hz, filtering.takes_median);
  if (filtering.is_causal) append(settings, 1);
  const Sites& all = scene.sites;
  for (std::uint32_t site = 0; site < all.count(); ++site)
    append(sites, all.channels[site], all.shank_of[site], shanks[all.shank_of[site]].shows_drift,
           all.x_um[site], all.y_um[site]);
  for (const TimeBasis::Columns* columns : {&scene.basis.shapes, &scene.basis.filters})
    basis.insert(basis.end(), columns->data(), columns->data() + columns->size());
  for (const Unit& unit : units) {
    append(fields, unit.id, unit.shank, unit.x_um, unit.y_um, unit.low_um, unit.high_um, unit.usual_drift_um,
           unit.rate_hz, unit.first_knot, unit.knots.size());
    for (const Waveform& knot : unit.knots) {
      append(knots, knot.range.first, knot.range.end);
      for (const Shape& shape : knot.shapes) weights.insert(weights.end(), shape.begin(), shape.end());
    }
  }
  std::map<std::string, Array> arrays;
  arrays["settings"] = {{settings.size()}, settings};
  arrays["sites"] = table_of(std::move(sites), site_columns);
  arrays["basis"] = table_of(std::move(basis), basis_shapes);
  arrays["units"] = table_of(std::move(fields), unit_columns);
  arrays["knots"] = table_of(std::move(knots), 2);
  arrays["weights"] = table_of(std::move(weights), basis_shapes);
  return arrays;
}

Filtering stored_filtering(const std::filesystem::path& path) {
  const SorterFolder folder(path);
  ArrayReader settings(folder, "settings", 1);
  if (const double version = settings.number(); version != model_version)
    fail(ErrorCode::format, "model={} has the version {}, and needs a later release of gst-dsp",
         folder.path().string(), version);
  settings.number();
  return {settings.number(), settings.whole(0, 1) == 1, settings.rows() > 4 && settings.whole(0, 1) == 1};
}

StoredModel load_model(const SorterFolder& folder, const Signal& signal) {
  ArrayReader settings(folder, "settings", 1);
  settings.number();
  const double rate_hz = settings.number();
  if (std::abs(rate_hz / signal.rate.hz() - 1) > 1e-3) {
    fail(ErrorCode::settings,
         "model={0} was learned at {1} Hz, and this recording has {2} Hz; put dspresample rate={1} before it",
         folder.path().string(), rate_hz, signal.rate.hz());
  }
  std::vector<Shank> shanks = load_shanks(folder, signal.table);
  const Sites sites(signal.table, shanks);
  std::vector<Unit> units = load_units(folder, sites);
  TimeBasis basis = load_basis(folder, Rate::from_hz(rate_hz));
  Scene scene{signal.rate, sites, std::move(basis)};
  return {std::move(scene), std::move(units), std::move(shanks)};
}

}  // namespace dsp::sorting
