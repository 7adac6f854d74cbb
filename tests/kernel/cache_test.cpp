#include <gtest/gtest.h>

#include <fstream>

#include "kernel/binary_cache.h"
#include "kernel/group.h"
#include "test_device.h"

namespace lehmer::kernel {
namespace {

namespace fs = std::filesystem;

class Cache : public testing::Test {
 protected:
  ~Cache() override { fs::remove_all(folder); }

  [[nodiscard]] std::vector<fs::path> files() const { return {fs::directory_iterator{folder}, {}}; }

  /// Builds and runs a kernel that stores `number`, on a freshly opened device.
  static void expect_stored(std::uint32_t number, const DeviceOptions& options) {
    const auto device = open_test_device(options);
    const auto program = device->build(trace(
        {"stored"}, [number](Group& group) { group.output<std::uint32_t>().store(0, number); }));
    const auto out = device->allocate(sizeof number);
    device->launch({program.get(), {}, {out.get()}});
    EXPECT_EQ(download<std::uint32_t>(*device, *out).at(0), number);
  }

  fs::path folder = scratch_folder();
};

TEST_F(Cache, KeepsBytesUnderTheirKey) {
  const std::string content{"a\0b\r\n\n\xff", 7};
  BinaryCache{folder}.store("key", "old");
  BinaryCache{folder}.store("key", content);
  EXPECT_EQ(BinaryCache{folder}.find("key"), content);
  EXPECT_EQ(BinaryCache{folder}.find("other"), std::nullopt);
  EXPECT_EQ(files().size(), 1U);
}

TEST_F(Cache, SeesDamageToAnyByteAndAnyTruncation) {
  const BinaryCache cache{folder};
  cache.store("key", "content");
  const fs::path path = files().at(0);
  const std::uintmax_t size = fs::file_size(path);
  for (std::uintmax_t position = 0; position < size; ++position) {
    cache.store("key", "content");
    std::fstream{path, std::ios::in | std::ios::out | std::ios::binary}
        .seekp(static_cast<std::streamoff>(position))
        .put('#');
    EXPECT_EQ(cache.find("key"), std::nullopt) << position;
    cache.store("key", "content");
    fs::resize_file(path, position);
    EXPECT_EQ(cache.find("key"), std::nullopt) << position;
  }
}

TEST_F(Cache, DropsTheLongestUnusedAndNoOtherFile) {
  const BinaryCache cache{folder, 2500};
  const std::string content(1000, 'x');
  cache.store("used", content);
  cache.store("idle", content);
  std::ofstream{folder / "notes.txt"} << content << content << content;
  for (const fs::path& path : files()) {
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours{1});
  }
  EXPECT_TRUE(cache.find("used"));
  cache.store("new", content);
  EXPECT_TRUE(cache.find("used"));
  EXPECT_TRUE(cache.find("new"));
  EXPECT_FALSE(cache.find("idle"));
  EXPECT_TRUE(fs::exists(folder / "notes.txt"));
}

TEST_F(Cache, ServesRebuildsAndTellsKernelsApart) {
  expect_stored(1, {folder});
  const fs::path entry = files().at(0);
  // Storing replaces the file, which would part it from this link.
  fs::create_hard_link(entry, folder / "link");
  expect_stored(1, {folder});
  EXPECT_TRUE(fs::equivalent(entry, folder / "link"));
  fs::remove(folder / "link");

  fs::resize_file(entry, 100);
  expect_stored(1, {folder});
  EXPECT_GT(fs::file_size(entry), 100U);

  expect_stored(2, {folder});
  EXPECT_EQ(files().size(), 2U);
}

TEST_F(Cache, RebuildsAWholeEntryThatTheDriverRefuses) {
  const DeviceInfo& info = test_device().info();
  if (info.route != Route::kCuda && info.driver.find("PoCL") == std::string::npos) {
    GTEST_SKIP() << "Some drivers crash on a binary that is not theirs.";
  }
  expect_stored(1, {folder});
  const fs::path entry = files().at(0);
  const std::string content = "\n" + std::string(256, '?');
  const std::string seal = digest(entry.filename().string() + content);
  std::ofstream{entry, std::ios::binary} << "kernel cache 1 " << seal << '\n' << content;
  const std::uintmax_t refused_size = fs::file_size(entry);
  expect_stored(1, {folder});
  EXPECT_NE(fs::file_size(entry), refused_size);
}

TEST_F(Cache, MayBeUnwritable) {
  std::ofstream{folder} << "A file stands where the folder should.";
  expect_stored(1, {folder / "cache", folder / "dump"});
}

TEST_F(Cache, IsApartFromTheDumpOfSources) {
  expect_stored(1, {.dump_folder = folder});
  ASSERT_EQ(files().size(), 1U);
  EXPECT_TRUE(files()[0].filename().string().starts_with("stored-"));
}

}  // namespace
}  // namespace lehmer::kernel
