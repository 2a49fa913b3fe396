// Checks our declaration of a C function against that in its library's header.
#pragma once

#include <type_traits>

namespace dsp::cuda_hip {

/// Whether a call passes the two types alike: as integers, enumerators or addresses of one size. Where ours
/// points to a value, theirs must point to one of the same kind.
template <class Ours, class Theirs>
constexpr bool is_passed_alike() {
  using Target = std::remove_cv_t<std::remove_pointer_t<Ours>>;
  if constexpr (std::is_pointer_v<Ours> && !std::is_void_v<Target>) {
    return std::is_pointer_v<Theirs> && is_passed_alike<Target, std::remove_pointer_t<Theirs>>();
  } else {
    return std::is_scalar_v<Theirs> && !std::is_floating_point_v<Theirs> &&
           sizeof(Ours) == sizeof(Theirs);  // NOLINT(bugprone-sizeof-expression)
  }
}

template <class Result, class... Ours, class TheirResult, class... Theirs>
constexpr bool has_same_abi(Result (*)(Ours...), TheirResult (*)(Theirs...)) {
  return is_passed_alike<Result, TheirResult>() && (is_passed_alike<Ours, Theirs>() && ...);
}

}  // namespace dsp::cuda_hip
