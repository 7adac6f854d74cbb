#include "io/boinc_slot.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/file.h"
#include "io/layout.h"
#include "io/text.h"

namespace lehmer {
namespace {

constexpr const char* kInitData = "init_data.xml";

/// BOINC's files look like XML, but hold unescaped text that an XML parser would refuse.
std::optional<std::string_view> element(std::string_view text, std::string_view name) {
  const std::string opening = fmt::format("<{}>", name);
  const std::size_t start = text.find(opening);
  const std::size_t end = text.find(fmt::format("</{}>", name), start);
  if (end == std::string_view::npos) {
    return std::nullopt;
  }
  return trim(text.substr(0, end).substr(start + opening.size()));
}

template <class Number>
std::optional<Number> number_in(std::string_view text, std::string_view name) {
  return parse_number<Number>(element(text, name).value_or(""));
}

Failure bad_init_data(std::string_view fault) {
  return {Exit::kBadInput, fmt::format("{} {}.", kInitData, fault),
          "Start the task again from BOINC; outside BOINC, remove the file."};
}

bool is_link(const fs::path& name) {
  std::error_code ignored;
  return fs::is_symlink(name, ignored) || resolve_soft_link(name) != name;
}

void copy_whole(const fs::path& from, const fs::path& to) {
  constexpr std::size_t kPiece = 1 << 20;
  replace_file(to, [&](Output& output) {
    std::string piece;
    for (std::uint64_t at = 0; !(piece = read_part(from, at, kPiece)).empty(); at += piece.size()) {
      output.write(piece);
    }
  });
}

}  // namespace

BoincTask parse_init_data(std::string_view text) {
  const auto body = element(text, "app_init_data");
  if (!body) {
    throw bad_init_data("is damaged");
  }
  std::string fields{*body};
  // A project's preferences may use any tag.
  if (const auto preferences = element(fields, "project_preferences")) {
    fields.erase(preferences->data() - fields.data(), preferences->size());
  }
  BoincTask task;
  if (const std::string_view type = element(fields, "gpu_type").value_or(""); !type.empty()) {
    task.gpu = {std::string{type}, number_in<unsigned>(fields, "gpu_device_num"),
                number_in<unsigned>(fields, "gpu_opencl_dev_index")};
    if (!task.gpu->number && !task.gpu->opencl_index) {
      throw bad_init_data(fmt::format("names no card of type {}", quote(type)));
    }
  }
  if (const auto cores = number_in<double>(fields, "ncpus"); cores >= 1.0) {
    task.threads = static_cast<int>(std::min(*cores, 1024.0));
  }
  if (const auto seconds = number_in<double>(fields, "checkpoint_period"); seconds > 0.0) {
    task.checkpoint_seconds = seconds;
  }
  if (const auto bytes = number_in<double>(fields, "rsc_memory_bound"); bytes >= 1.0) {
    task.memory_bytes = static_cast<std::uint64_t>(std::min(*bytes, 1e18));
  }
  return task;
}

std::optional<BoincTask> enter_slot() {
  if (!size_of(kInitData)) {
    return std::nullopt;
  }
  BoincTask task = parse_init_data(read_text(kInitData));
  for (const std::string& text : list_folder(".")) {
    const fs::path name = to_path(text);
    const fs::path copy = to_path(text + ".copy");
    const bool input =
        name == Layout{}.worktodo() || name == "config.txt" || name.extension() == ".cert";
    if (input && is_link(name)) {
      copy_whole(resolve_soft_link(name), copy);
      move_file(copy, name);
    }
  }
  return task;
}

fs::path resolve_soft_link(const fs::path& name) {
  constexpr std::size_t kLongestLink = 4096;
  const std::string text = size_of(name) ? read_part(name, 0, kLongestLink) : "";
  const auto target = text.starts_with("<soft_link>") ? element(text, "soft_link") : std::nullopt;
  return target ? to_path(*target) : name;
}

void deliver_proof(const fs::path& proofs) {
  const fs::path output = "result.proof";
  if (!is_link(output)) {
    return;
  }
  if (const std::vector<std::string> names = list_folder(proofs); !names.empty()) {
    copy_whole(proofs / names.front(), resolve_soft_link(output));
  } else if (!size_of(resolve_soft_link(output))) {
    // A factor leaves no proof, and the client fails a task that lacks one of its output files.
    replace_file(resolve_soft_link(output), "No proof.\n");
  }
}

bool claim_retry() {
  constexpr int kRetries = 5;
  const fs::path record = "retries.txt";
  try {
    const std::string place = fmt::format("from {}\n", quote(trim(read_text(kCheckpointFile))));
    const std::string earlier = read_text(record);
    replace_file(record, earlier + place);
    return std::ranges::count(split_lines(earlier), place) < kRetries;
  } catch (const Failure&) {
    return false;
  }
}

}  // namespace lehmer
