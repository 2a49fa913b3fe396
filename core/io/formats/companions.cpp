#include "core/io/formats/companions.h"

#include "core/io/formats/sidecar.h"

namespace dsp {
namespace {

class Accompanied final : public Writer {
 public:
  Accompanied(std::unique_ptr<Writer> output, std::vector<Companion> companions)
      : Writer(output->row_bytes()), output_(std::move(output)), companions_(std::move(companions)) {
    // Old companion files are removed first, so that they never describe the new data.
    for (Companion& companion : companions_) {
      std::error_code ignored;
      std::filesystem::remove(companion.destination.path, ignored);
      companion.destination.overwrite = true;
    }
    describe({});
  }

  void close() override {
    output_->close();
    if (rows_) describe(rows_);
  }

 private:
  void write_rows(std::span<const std::byte> rows) override {
    // A write that fails leaves the length unknown.
    const auto before = std::exchange(rows_, std::nullopt);
    output_->write(rows);
    if (before) rows_ = *before + std::ssize(rows) / static_cast<std::int64_t>(row_bytes());
  }

  void describe(std::optional<std::int64_t> rows) const {
    for (const Companion& companion : companions_) {
      const std::string text = companion.text(rows);
      if (!text.empty() && (!rows || text != companion.text({}))) write_text(companion.destination, text);
    }
  }

  std::unique_ptr<Writer> output_;
  std::vector<Companion> companions_;
  std::optional<std::int64_t> rows_ = 0;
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

void write_text(const Destination& destination, std::string_view text) {
  OutputFile file(destination, OutputFile::Visible::when_closed);
  file.append(std::as_bytes(std::span(text)));
  file.close();
}

std::unique_ptr<Writer> with_companions(const Destination& output, std::vector<Companion> companions,
                                        const std::function<std::unique_ptr<Writer>()>& open) {
  if (output.is_stream()) return open();
  for (const Companion& companion : companions) companion.destination.check();
  return std::make_unique<Accompanied>(open(), std::move(companions));
}

}  // namespace dsp
