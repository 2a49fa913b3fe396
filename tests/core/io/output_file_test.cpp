#include "core/io/file/output_file.h"

#include "core/io/file/input_file.h"
#include "tests/core/io/scratch.h"

namespace dsp::test {
namespace {

namespace fs = std::filesystem;

void write(const Destination& destination, std::string_view text) {
  OutputFile file(destination);
  file.append(std::as_bytes(std::span(text)));
  file.close();
}

class Outputs : public testing::Test {
 protected:
  Destination to(const std::string& name, bool overwrite = false) {
    return {"location", scratch / name, overwrite, std::make_shared<OwnFiles>()};
  }
  Scratch scratch;
};

TEST_F(Outputs, CheckingTouchesNothing) {
  to("new").check();
  scratch.write("old", "kept");
  to("old", true).check();
  EXPECT_THAT(scratch.names(), testing::ElementsAre("old"));
  EXPECT_EQ(scratch.read("old"), "kept");
}

TEST_F(Outputs, OnlyOverwriteReplacesAnothersFile) {
  write(to("a"), "first");
  EXPECT_THAT([&] { write(to("a"), "second"); },
              refuses("exists; choose another name, or set overwrite=true"));
  EXPECT_EQ(scratch.read("a"), "first");
  write(to("a", true), "3rd");
  EXPECT_EQ(scratch.read("a"), "3rd");
}

TEST_F(Outputs, AWriterReplacesItsOwnFileUnlessSomeoneChangedIt) {
  const Destination destination = to("a");
  write(destination, "first");
  write(destination, "2nd");
  EXPECT_EQ(scratch.read("a"), "2nd");
  scratch.write("a", "edited");
  EXPECT_THAT([&] { write(destination, "third"); }, refuses("exists"));
}

TEST_F(Outputs, AFileBeingReadIsSafeUnderAllItsNames) {
  const InputFile input("location", scratch.write("in", "precious"));
  fs::create_symlink("in", scratch / "soft");
  fs::create_hard_link(scratch / "in", scratch / "hard");
  for (const char* name : {"in", "./in", "soft", "hard"}) {
    EXPECT_THAT([&] { write(to(name, true), "x"); }, refuses("is reading or writing")) << name;
  }
  EXPECT_EQ(scratch.read("in"), "precious");
}

TEST_F(Outputs, ALinkStaysALink) {
  fs::create_symlink("target", scratch / "link");
  write(to("link"), "one");
  write(to("link", true), "two");
  EXPECT_TRUE(fs::is_symlink(scratch / "link"));
  EXPECT_EQ(scratch.read("target"), "two");
}

TEST_F(Outputs, ImpossiblePlacesAreNamed) {
  EXPECT_THAT([&] { to("absent/a").check(); }, refuses("No such file or directory"));
  EXPECT_THAT([&] { to(".", true).check(); }, refuses("is a folder"));
  EXPECT_THAT([&] { Destination{"location"}.check(); }, refuses("location is not set"));
}

TEST_F(Outputs, AFullDiskLeavesOnlyWholeWrites) {
  const std::vector<std::byte> six(6, std::byte{'x'});
  OutputFile file(to("a"));
  {
    const FullDisk full(10);
    file.append(six);
    EXPECT_THROW(file.append(six), Error);
  }
  EXPECT_EQ(scratch.read("a"), "xxxxxx");
}

}  // namespace
}  // namespace dsp::test
