#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/backend.h"
#include "io/boinc_slot.h"
#include "kernel/device.h"

namespace lehmer {

/// What the user asked for with `-d`, `-pci` or `-uid`, or what BOINC granted.
struct DeviceChoice {
  enum class Kind { kBest, kAll, kGpu, kCuda, kOpenCl, kCpu, kPci, kUid, kBoinc };

  Kind kind = Kind::kBest;
  unsigned index = 0;
  std::string text{};
  BoincGpu granted{};
};

std::optional<DeviceChoice> parse_device_choice(std::string_view text);

/// One GPU, and the routes to it.
struct Card {
  std::optional<kernel::DeviceInfo> cuda;
  std::optional<kernel::DeviceInfo> opencl;

  [[nodiscard]] const kernel::DeviceInfo& info() const { return cuda ? *cuda : *opencl; }
};

/// The machine's devices. Starting a driver is slow, so each is asked only when needed, and once.
class Inventory {
 public:
  using Lister =
      std::function<std::vector<kernel::DeviceInfo>(kernel::Route, std::vector<std::string>*)>;

  explicit Inventory(Lister lister) : lister_{std::move(lister)} {}

  const std::vector<kernel::DeviceInfo>& devices(kernel::Route route);
  /// Why a driver is absent or broken.
  const std::vector<std::string>& problems(kernel::Route route);
  /// Each GPU once: in OpenCL's order, then those that only CUDA knows.
  std::vector<Card> cards();
  std::optional<Card> card(unsigned index);

 private:
  struct Listing {
    std::vector<kernel::DeviceInfo> devices;
    std::vector<std::string> problems;
  };

  const Listing& listing(kernel::Route route);
  std::vector<Card> opencl_cards();

  Lister lister_;
  std::optional<Listing> cuda_;
  std::optional<Listing> opencl_;
};

/// Where one worker may compute: the first of these that works.
struct Placement {
  std::vector<kernel::DeviceInfo> routes{};
  bool or_cpu = false;
  /// Why a better route is missing, or empty.
  std::string remark{};
};

/// One placement for each device chosen. Throws Failure if one is absent.
std::vector<Placement> place(Inventory& inventory, const std::vector<DeviceChoice>& choices);

/// The id that AMD's Linux driver gives a card, or empty.
std::string unique_id(const kernel::DeviceInfo& device);

/// What `-devices` prints.
std::string describe_devices(Inventory& inventory, bool json);

}  // namespace lehmer
