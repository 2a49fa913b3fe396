#include "core/sort/match/products.h"

#include "core/device/transfers.h"
#include "kernels/sort/peel.k"

namespace dsp::sorting {

TemplateMultiplier::TemplateMultiplier(Stream& stream, const LaggedShapes& lagged)
    : stream_(stream),
      lags_(round_up(lagged.end_lag() - lagged.first_lag() + 2 * kernels::peel_padding, 8)),
      zero_lag_(kernels::peel_padding - lagged.first_lag()),
      kernel_(stream.device(), kernels::template_products),
      pool_(stream.device()) {
  std::vector<float> tables(lags_ * kernels::shape_pairs);
  for (int lag = lagged.first_lag(); lag < lagged.end_lag(); ++lag)
    std::copy_n(lagged.at(lag).data(), kernels::shape_pairs,
                &tables[(zero_lag_ + lag) * kernels::shape_pairs]);
  lagged_ = upload(stream, tables);
}

Products TemplateMultiplier::multiply(const Placement& placement) {
  Products products{pool_.take<float>(std::size_t{placement.jobs} * lags_ * kernels::unit_panel), lags_,
                    zero_lag_};
  Launch launch(stream_);
  launch.run(kernel_,
             {.jobs = launch.in(placement.product_jobs),
              .sources = launch.in(placement.weighted),
              .targets = launch.in(placement.scoring.weights),
              .lagged = launch.in(lagged_),
              .products = launch.out(products.tables),
              .count = placement.jobs,
              .lags = lags_},
             Grid::per_sample(placement.jobs, kernels::unit_panel).costing(lags_ * kernels::shape_pairs));
  return products;
}

}  // namespace dsp::sorting
