// A fixture whose tests run once on each back end, and are skipped, with the reason, where one is absent.
//
//   using Buffers = OnEachBackend;
//   DSP_ON_EACH_BACKEND(Buffers);
//   TEST_P(Buffers, ...) { ... stream() ... }
#pragma once

#include <gtest/gtest.h>

#include <map>

#include "core/device/backends.h"
#include "core/device/stream.h"

namespace dsp {

inline void PrintTo(Backend backend, std::ostream* out) { *out << name_of(backend); }

class OnEachBackend : public testing::TestWithParam<Backend> {
 public:
  /// Shared by all tests of a program, since opening a GPU and compiling its kernels takes long.
  static Device& shared_device(Backend backend) {
    auto& opened = all_->opened[backend];
    if (!opened) opened = open_device({.backend = backend});
    return *opened;
  }

 protected:
  void SetUp() override {
    const BackendSurvey found = survey(GetParam());
    if (!found.is_usable()) GTEST_SKIP() << found.problem;
  }

  static Device& device() { return shared_device(GetParam()); }
  static Stream& stream(int index = 0) { return device().stream(index); }

 private:
  struct Devices : testing::Environment {
    void TearDown() override { opened.clear(); }
    std::map<Backend, std::shared_ptr<Device>> opened;
  };
  static inline Devices* const all_ = static_cast<Devices*>(testing::AddGlobalTestEnvironment(new Devices));
};

}  // namespace dsp

#define DSP_ON_EACH_BACKEND(Suite)                                           \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(dsp::real_backends()), \
                           testing::PrintToStringParamName())
