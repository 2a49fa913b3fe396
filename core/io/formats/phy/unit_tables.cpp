#include "core/io/formats/phy/unit_tables.h"

namespace dsp::phy {
namespace {

using MetricColumn = std::pair<const char*, double UnitQuality::*>;

const std::initializer_list<MetricColumn> metric_columns{
    {"num_spikes", &UnitQuality::num_spikes},
    {"firing_rate", &UnitQuality::firing_rate},
    {"firing_range", &UnitQuality::firing_range},
    {"presence_ratio", &UnitQuality::presence_ratio},
    {"snr", &UnitQuality::snr},
    {"amplitude_median", &UnitQuality::amplitude_median},
    {"amplitude_cv_median", &UnitQuality::amplitude_cv_median},
    {"amplitude_cv_range", &UnitQuality::amplitude_cv_range},
    {"amplitude_cutoff", &UnitQuality::amplitude_cutoff},
    {"noise_cutoff", &UnitQuality::noise_cutoff},
    {"noise_ratio", &UnitQuality::noise_ratio},
    {"isi_violations_ratio", &UnitQuality::isi_violations_ratio},
    {"isi_violations_count", &UnitQuality::isi_violations_count},
    {"rp_contamination", &UnitQuality::rp_contamination},
    {"rp_violations", &UnitQuality::rp_violations},
    {"sliding_rp_violation", &UnitQuality::sliding_rp_violation},
    {"sync_spike_2", &UnitQuality::sync_spike_2},
    {"sync_spike_4", &UnitQuality::sync_spike_4},
    {"sync_spike_8", &UnitQuality::sync_spike_8},
    {"drift_ptp", &UnitQuality::drift_ptp},
    {"drift_std", &UnitQuality::drift_std},
    {"drift_mad", &UnitQuality::drift_mad},
    {"isolation_distance", &UnitQuality::isolation_distance},
    {"l_ratio", &UnitQuality::l_ratio},
    {"d_prime", &UnitQuality::d_prime},
    {"nn_hit_rate", &UnitQuality::nn_hit_rate},
    {"nn_miss_rate", &UnitQuality::nn_miss_rate},
    {"silhouette", &UnitQuality::silhouette},
};

/// phylib and pandas both take an empty cell as missing.
std::string metric_cell(double value) { return std::isfinite(value) ? fmt::format("{:.9g}", value) : ""; }

}  // namespace

void write_unit_tables(const StagedFolder& folder, const JudgedSorting& sorting) {
  std::string labels, metrics = "cluster_id\tlabel_reason\tpeak_channel\tdepth_um";
  for (const auto& [name, member] : metric_columns) metrics += fmt::format("\t{}", name);
  for (const std::size_t unit : sorting.units) {
    const UnitQuality& quality = sorting.qualities[unit];
    labels += fmt::format("{}\t{}\n", unit, label_name(quality.label));
    metrics += fmt::format("\n{}\t{}\t{}\t{}", unit, quality.reason, sorting.peak_column(unit),
                           metric_cell(quality.depth_um));
    for (const auto& [name, member] : metric_columns)
      metrics += fmt::format("\t{}", metric_cell(quality.*member));
  }
  folder.write_text("cluster_metrics.tsv", metrics + "\n");
  // Phy replaces the first with the user's labels. SpikeInterface's `keep_good_only` reads the second.
  folder.write_text("cluster_group.tsv", "cluster_id\tgroup\n" + labels);
  folder.write_text("cluster_KSLabel.tsv", "cluster_id\tKSLabel\n" + labels);
}

}  // namespace dsp::phy
