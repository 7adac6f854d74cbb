#include "io/save_folder.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/layout.h"
#include "io/save_file.h"
#include "io/text.h"

namespace lehmer {

SaveFiles::SaveFiles(fs::path folder, TestKind kind, Exponent p)
    : folder_{std::move(folder)},
      kind_{kind},
      p_{p},
      prefix_{fmt::format("{}-", p)},
      suffix_{"." + file_word(kind)} {}

SaveFiles::Entry SaveFiles::unchecked() const {
  return {folder_ / (prefix_ + "unverified" + suffix_), std::nullopt};
}

SaveFiles::Entry SaveFiles::numbered(std::uint64_t iteration) const {
  return {folder_ / fmt::format("{}{:09}{}", prefix_, iteration, suffix_), iteration};
}

std::vector<SaveFiles::Entry> SaveFiles::all_numbered() const {
  std::vector<Entry> entries;
  for (const std::string& name : list_folder(folder_)) {
    std::string_view digits = name;
    if (consume(digits, prefix_) && digits.ends_with(suffix_)) {
      digits.remove_suffix(suffix_.size());
      if (const auto iteration = parse_number<std::uint64_t>(digits)) {
        entries.push_back({folder_ / name, iteration});
      }
    }
  }
  std::ranges::sort(entries, {}, &Entry::iteration);
  return entries;
}

std::optional<Snapshot> SaveFiles::load(const Entry& entry) const {
  const auto size = size_of(entry.path);
  if (!size || *size > largest_save_size(p_)) {
    return std::nullopt;
  }
  auto snapshot = decode_save(read_part(entry.path, 0, *size), kind_, p_);
  // PRPLL's checksum leaves out the header, so the name is the only check on the iteration.
  if (!snapshot || snapshot->iteration != entry.iteration.value_or(snapshot->iteration)) {
    return std::nullopt;
  }
  snapshot->checked = snapshot->checked && entry.iteration.has_value();
  return snapshot;
}

std::optional<Snapshot> SaveFiles::newest(
    const std::function<void(const fs::path&)>& on_damage) const {
  auto latest = load(unchecked());
  if (!latest && size_of(unchecked().path)) {
    on_damage(unchecked().path);
  }
  for (auto entries = all_numbered(); !entries.empty(); entries.pop_back()) {
    if (latest && latest->iteration > entries.back().iteration) {
      break;
    }
    if (auto snapshot = load(entries.back())) {
      return snapshot;
    }
    on_damage(entries.back().path);
  }
  return latest;
}

void SaveFiles::store(const Snapshot& snapshot) const {
  make_folder(folder_);
  replace_file((snapshot.checked ? numbered(snapshot.iteration) : unchecked()).path,
               encode_save(snapshot, kind_, p_));
}

void SaveFiles::clear() const {
  for (const std::string& name : list_folder(folder_)) {
    if (name.starts_with(prefix_) &&
        (name.ends_with(suffix_) || name.ends_with(suffix_ + ".new"))) {
      remove_file(folder_ / name);
    }
  }
  std::error_code not_empty;
  fs::remove(folder_, not_empty);
}

SaveFolder::SaveFolder(SaveFiles files, std::size_t generations, Background& background,
                       Notify notify, OnSaved on_saved)
    : files_{std::move(files)},
      generations_{generations},
      background_{background},
      notify_{std::move(notify)},
      on_saved_{std::move(on_saved)} {}

std::optional<Snapshot> SaveFolder::newest() {
  background_.drain();
  return files_.newest([&](const fs::path& path) {
    notify_(fmt::format("{} is damaged; it is now {}.", path.string(), set_aside(path).string()));
  });
}

void SaveFolder::put(Snapshot snapshot, std::vector<std::uint64_t> pinned) {
  background_.post([this, snapshot = std::move(snapshot), pinned = std::move(pinned)] {
    try {
      write(snapshot, pinned);
      if (last_failure_) {
        notify_("Saving works again.");
      }
      last_failure_.reset();
    } catch (const Failure& failure) {
      if (!last_failure_) {
        notify_(fmt::format("Warning: not saved. {}", failure.what()));
      }
      last_failure_ = failure;
    }
  });
}

void SaveFolder::reject_from(std::uint64_t iteration) {
  background_.drain();
  if (const auto latest = files_.load(files_.unchecked());
      latest && latest->iteration >= iteration) {
    set_aside(files_.unchecked().path);
  }
  for (const SaveFiles::Entry& entry : files_.all_numbered()) {
    if (entry.iteration >= iteration) {
      set_aside(entry.path);
    }
  }
}

void SaveFolder::flush() {
  background_.drain();
  if (last_failure_) {
    throw Failure{*last_failure_};
  }
}

void SaveFolder::write(const Snapshot& snapshot, const std::vector<std::uint64_t>& pinned) {
  files_.store(snapshot);
  on_saved_(snapshot.iteration);
  if (!snapshot.checked) {
    return;
  }
  if (const auto latest = files_.load(files_.unchecked());
      latest && latest->iteration <= snapshot.iteration) {
    remove_file(files_.unchecked().path);
  }
  const std::vector<SaveFiles::Entry> entries = files_.all_numbered();
  std::size_t kept = entries.size();
  for (const SaveFiles::Entry& entry : entries) {
    if (kept > generations_ && entry.iteration < snapshot.iteration &&
        std::ranges::count(pinned, *entry.iteration) == 0) {
      remove_file(entry.path);
      --kept;
    }
  }
}

}  // namespace lehmer
