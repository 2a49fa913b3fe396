#include "core/io/formats/companions.h"

#include <chrono>

#include "core/base/error.h"
#include "core/base/os/permissions.h"
#include "core/io/formats/sidecar.h"

namespace dsp {
namespace {

namespace fs = std::filesystem;

class Accompanied final : public Writer {
 public:
  /// A new companion gets `permissions`, and one that exists keeps its own.
  Accompanied(std::unique_ptr<Writer> output, std::vector<Companion> companions,
              std::function<std::size_t()> changes, std::optional<os::Permissions> permissions)
      : Writer(output->row_bytes()),
        output_(std::move(output)),
        companions_(std::move(companions)),
        texts_(companions_.size()),
        changes_(std::move(changes)),
        permissions_(permissions) {
    for (Companion& companion : companions_) companion.destination.overwrite = true;
    try {
      describe({});
    } catch (...) {
      remove_stale();
      throw;
    }
    remove_stale();
  }

  void close() override {
    output_->close();
    try {
      describe(rows_);
    } catch (const Error&) {
      // After a failed write, the same cause needs no second error.
      if (rows_) throw;
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  void write_rows(std::span<const std::byte> rows) override {
    // A write that fails leaves the length unknown.
    const auto before = std::exchange(rows_, std::nullopt);
    if (changes_() != described_changes_ && may_describe()) describe({});
    output_->write(rows);
    if (before) rows_ = *before + std::ssize(rows) / static_cast<std::int64_t>(row_bytes());
  }

  /// A stream with very many gaps spends only a twentieth of its time on listing them anew.
  [[nodiscard]] bool may_describe() const {
    return describing_ < std::chrono::milliseconds(100) + (Clock::now() - start_) / 20;
  }

  void describe(std::optional<std::int64_t> rows) {
    const Clock::time_point start = Clock::now();
    described_changes_ = changes_();
    for (std::size_t index = 0; index < companions_.size(); ++index) {
      const Destination& destination = companions_[index].destination;
      std::string text = companions_[index].text(rows);
      if (text == texts_[index]) continue;
      const bool is_new = !exists_at(destination.path);
      write_text(destination, text);
      if (is_new && permissions_) os::set_permissions(destination.path, *permissions_);
      texts_[index] = std::move(text);
    }
    describing_ += Clock::now() - start;
  }

  /// Removes the old companions that were not replaced, so that they never describe the new data.
  void remove_stale() const {
    std::error_code ignored;
    for (std::size_t index = 0; index < companions_.size(); ++index) {
      if (texts_[index].empty()) fs::remove(companions_[index].destination.path, ignored);
    }
  }

  std::unique_ptr<Writer> output_;
  std::vector<Companion> companions_;
  /// What each companion holds.
  std::vector<std::string> texts_;
  std::function<std::size_t()> changes_;
  std::size_t described_changes_ = 0;
  std::optional<os::Permissions> permissions_;
  std::optional<std::int64_t> rows_ = 0;
  Clock::time_point start_ = Clock::now();
  Clock::duration describing_{};
};

}  // namespace

Destination beside(const Destination& output, const std::filesystem::path& path) {
  return {"", path, output.overwrite, output.own};
}

Destination sidecar_destination(const Destination& output) {
  Destination sidecar = beside(output, sidecar_path(output.path));
  sidecar.overwrite |= is_sidecar(sidecar.path);
  return sidecar;
}

void check_sidecar_destination(const Destination& output) {
  const Destination sidecar = sidecar_destination(output);
  if (exists_at(sidecar.path) && !is_sidecar(sidecar.path)) {
    fail(ErrorCode::write,
         "{} exists and is no sidecar, so it is never replaced; choose another name than {}",
         sidecar.path.string(), file_label(output.property, output.path));
  }
  sidecar.check();
}

void write_text(const Destination& destination, std::string_view text) {
  OutputFile file(destination, OutputFile::Visible::when_closed);
  file.append(std::as_bytes(std::span(text)));
  file.close();
}

std::unique_ptr<Writer> with_companions(const Destination& output, std::vector<Companion> companions,
                                        std::function<std::size_t()> changes,
                                        const std::function<std::unique_ptr<Writer>()>& open) {
  if (output.is_stream()) return open();
  std::optional<os::Permissions> permissions = os::permissions_of(output.path);
  if (permissions)
    permissions->mode &= ~(fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec);
  return std::make_unique<Accompanied>(open(), std::move(companions), std::move(changes), permissions);
}

}  // namespace dsp
