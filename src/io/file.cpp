#include "io/file.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <thread>

#include "io/text.h"

namespace lehmer {
namespace {

bool is_absent(std::error_code error) {
  return error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory;
}

}  // namespace

Failure file_failure(std::string_view verb, const fs::path& path, std::error_code error) {
  return {Exit::kFileError, fmt::format("Cannot {} {}: {}.", verb, path.string(), error.message()),
          error == std::errc::no_space_on_device ? "Free some disk space."
                                                 : "Check the path, its permissions and the disk."};
}

Output::Output(fs::path path, const char* mode)
    : path_{std::move(path)}, stream_{open_stream(path_, mode), &std::fclose} {
  if (!stream_) {
    throw file_failure("write", path_);
  }
}

void Output::write(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, stream_.get()) != 1) {
    throw file_failure("write", path_);
  }
}

void Output::flush() {
  if (std::fflush(stream_.get()) != 0) {
    throw file_failure("write", path_);
  }
}

void Output::close_durably() {
  if (!sync_stream(stream_.get()) || std::fclose(stream_.release()) != 0) {
    throw file_failure("write", path_);
  }
}

fs::path to_path(std::string_view text) {
  try {
    return std::u8string{text.begin(), text.end()};
  } catch (const fs::filesystem_error&) {
    throw Failure{Exit::kBadInput, fmt::format("The path {} is not UTF-8.", quote(text)),
                  "Save the file that names it as UTF-8."};
  }
}

std::optional<std::uint64_t> size_of(const fs::path& path) {
  std::error_code error;
  const std::uint64_t size = fs::file_size(path, error);
  if (is_absent(error)) {
    return std::nullopt;
  }
  if (error) {
    throw file_failure("read", path, error);
  }
  return size;
}

std::string read_part(const fs::path& path, std::uint64_t offset, std::size_t size) {
  std::ifstream stream{path, std::ios::binary | std::ios::ate};
  if (!stream) {
    throw file_failure("read", path);
  }
  const auto end = static_cast<std::uint64_t>(stream.tellg());
  std::string bytes(std::min<std::uint64_t>(size, end - std::min(end, offset)), '\0');
  stream.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
  if (!stream) {
    throw file_failure("read", path);
  }
  return bytes;
}

std::vector<std::string> list_folder(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry{folder, error}; entry != fs::directory_iterator{};
       entry.increment(error)) {
    names.push_back(entry->path().filename().string());
  }
  if (error && !is_absent(error)) {
    throw file_failure("list", folder, error);
  }
  std::ranges::sort(names);
  return names;
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  if (fs::create_directories(folder, error)) {
    sync_folder(folder.parent_path());
  }
  if (error) {
    throw file_failure("create", folder, error);
  }
}

std::error_code retry_while_busy(const std::function<std::error_code()>& step) {
  constexpr int kRetries = 9;
  std::error_code error = step();
  for (int retry = 0; retry < kRetries && is_busy(error); ++retry) {
    std::this_thread::sleep_for(std::chrono::milliseconds{10 << retry});
    error = step();
  }
  return error;
}

void move_file(const fs::path& from, const fs::path& to) {
  if (const std::error_code error = retry_while_busy([&] { return rename_once(from, to); })) {
    throw file_failure("rename to", to, error);
  }
  sync_folder(to.parent_path());
}

void remove_file(const fs::path& path) {
  const std::error_code error = retry_while_busy([&] {
    std::error_code outcome;
    fs::remove(path, outcome);
    return outcome;
  });
  if (error && !is_absent(error)) {
    throw file_failure("remove", path, error);
  }
}

fs::path set_aside(const fs::path& path) {
  fs::path target = fs::path{path} += ".bad";
  for (int copy = 2; size_of(target); ++copy) {
    target = fs::path{path} += fmt::format(".{}.bad", copy);
  }
  move_file(path, target);
  return target;
}

void replace_file(const fs::path& path, const std::function<void(Output&)>& write) {
  std::error_code ignored;
  const fs::path target = fs::is_symlink(path, ignored) ? fs::canonical(path, ignored) : path;
  const fs::path aside = fs::path{target} += ".new";
  try {
    Output output{aside, "wb"};
    write(output);
    output.close_durably();
    if (const fs::file_status old = fs::status(target, ignored); fs::exists(old)) {
      fs::permissions(aside, old.permissions(), ignored);
    }
    move_file(aside, target);
  } catch (const Failure&) {
    fs::remove(aside, ignored);
    throw;
  }
}

void replace_file(const fs::path& path, std::string_view bytes) {
  replace_file(path, [&](Output& output) { output.write(bytes); });
}

}  // namespace lehmer
