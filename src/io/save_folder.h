#pragma once

#include <optional>

#include "algo/snapshot.h"
#include "engine/backend.h"
#include "io/background.h"
#include "io/file.h"

namespace lehmer {

/// The save files of one test: numbered ones that are checked, and the newest unchecked one.
class SaveFiles {
 public:
  struct Entry {
    fs::path path;
    /// From the name; nothing for the unchecked save.
    std::optional<std::uint64_t> iteration;
  };

  SaveFiles(fs::path folder, TestKind kind, Exponent p);

  [[nodiscard]] Entry unchecked() const;
  [[nodiscard]] Entry numbered(std::uint64_t iteration) const;
  /// Oldest first.
  [[nodiscard]] std::vector<Entry> all_numbered() const;

  /// Nothing if the file is absent or damaged.
  [[nodiscard]] std::optional<Snapshot> load(const Entry& entry) const;
  /// The most advanced intact save. It tells `on_damage` of each damaged one that it meets.
  std::optional<Snapshot> newest(const std::function<void(const fs::path&)>& on_damage) const;
  void store(const Snapshot& snapshot) const;
  /// Removes all saves, and the folder if nothing else is in it.
  void clear() const;

 private:
  fs::path folder_;
  TestKind kind_;
  Exponent p_;
  std::string prefix_;
  std::string suffix_;
};

/// Keeps the newest saves of a running test. A failed write is a warning, and the test goes on.
class SaveFolder final : public SaveStore {
 public:
  using OnSaved = std::function<void(std::uint64_t iteration)>;

  /// `notify` and `on_saved` are called from the background thread.
  SaveFolder(
      SaveFiles files, std::size_t generations, Background& background, Notify notify,
      OnSaved on_saved = [](std::uint64_t) {});
  ~SaveFolder() override { background_.drain(); }

  std::optional<Snapshot> newest() override;
  void put(Snapshot snapshot, std::vector<std::uint64_t> pinned) override;
  void reject_from(std::uint64_t iteration) override;
  void flush() override;

 private:
  void write(const Snapshot& snapshot, const std::vector<std::uint64_t>& pinned);

  SaveFiles files_;
  std::size_t generations_;
  Background& background_;
  Notify notify_;
  OnSaved on_saved_;
  std::optional<Failure> last_failure_;
};

}  // namespace lehmer
