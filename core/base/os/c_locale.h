// For calls of libraries that parse numbers by the user's locale, which may have a decimal comma.
#pragma once

#include <clocale>

namespace dsp::os {

/// While it lives, the calling thread has the locale "C".
class CLocale {
 public:
  CLocale() = default;
  CLocale(const CLocale&) = delete;
  CLocale& operator=(const CLocale&) = delete;
  ~CLocale() {
    uselocale(previous_);
    if (plain_) freelocale(plain_);
  }

 private:
  locale_t plain_ = newlocale(LC_ALL_MASK, "C", nullptr);
  locale_t previous_ = uselocale(plain_);
};

}  // namespace dsp::os
