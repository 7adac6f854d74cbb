#include "app/devices.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "engine/failure.h"
#include "io/json.h"
#include "io/text.h"

namespace lehmer {
namespace {

using kernel::DeviceInfo;
using kernel::Route;
using Kind = DeviceChoice::Kind;

bool made_by(const DeviceInfo& device, std::string_view maker) {
  return to_lower(device.vendor).find(maker) != std::string::npos;
}

bool same_card(const DeviceInfo& left, const DeviceInfo& right) {
  if (left.pci_address.empty() || right.pci_address.empty()) {
    return left.name == right.name;
  }
  return left.pci_address == right.pci_address;
}

/// A rough count of arithmetic lanes: what a driver calls a compute unit depends on the maker.
unsigned strength(const Card& card) {
  const DeviceInfo& device = card.info();
  return device.compute_units * (made_by(device, "intel") ? 8 : 128);
}

Failure absent(const std::string& what, const std::vector<std::string>& problems = {}) {
  return {Exit::kNoUsableDevice,
          fmt::format("There is no {}{}.", what, problems.empty() ? "" : " (" + problems[0] + ")"),
          "-devices lists what there is; -d cpu needs no driver."};
}

Placement on_card(Inventory& inventory, const Card& card) {
  Placement placement;
  for (const auto& route : {card.cuda, card.opencl}) {
    if (route) {
      placement.routes.push_back(*route);
    }
  }
  if (!card.cuda && made_by(*card.opencl, "nvidia")) {
    const std::vector<std::string>& problems = inventory.problems(Route::kCuda);
    placement.remark = fmt::format(
        "Using OpenCL: {}", problems.empty() ? "CUDA does not list this card." : problems[0]);
  }
  return placement;
}

Placement on_best(Inventory& inventory) {
  std::multimap<unsigned, Card, std::greater<>> cards;
  for (const Card& card : inventory.cards()) {
    cards.emplace(strength(card), card);
  }
  if (cards.empty()) {
    return {.or_cpu = true, .remark = "No GPU was found, so the CPU is used."};
  }
  Placement placement = on_card(inventory, cards.begin()->second);
  for (auto card = std::next(cards.begin()); card != cards.end(); ++card) {
    std::ranges::copy(on_card(inventory, card->second).routes,
                      std::back_inserter(placement.routes));
  }
  placement.or_cpu = true;
  return placement;
}

Placement on_route(Inventory& inventory, Route route, const DeviceChoice& choice) {
  const std::vector<DeviceInfo>& devices = inventory.devices(route);
  const auto found = std::ranges::find(devices, choice.index, &DeviceInfo::index);
  if (found == devices.end()) {
    throw absent("device " + choice.text, inventory.problems(route));
  }
  return {.routes = {*found}};
}

Placement on_named_card(Inventory& inventory, const DeviceChoice& choice) {
  const std::string wanted = to_lower(choice.text);
  for (const Card& card : inventory.cards()) {
    const std::string& address = card.info().pci_address;
    if (choice.kind == Kind::kUid ? unique_id(card.info()) == wanted
                                  : address == wanted || address == "0000:" + wanted) {
      return on_card(inventory, card);
    }
  }
  throw absent(fmt::format("GPU with the {} {}", choice.kind == Kind::kUid ? "id" : "PCI address",
                           quote(choice.text)));
}

bool has_boinc_type(const DeviceInfo& device, const std::string& type) {
  if (type == "ATI") {
    return made_by(device, "amd") || made_by(device, "advanced micro devices");
  }
  return made_by(device, type == "intel_gpu" ? "intel" : to_lower(type));
}

/// For neighbours in OpenCL's list. Mesa's platforms have one driver for several makers; AMD's has
/// a driver version for each generation, before the platform's own "OpenCL ...".
bool same_platform(const DeviceInfo& left, const DeviceInfo& right) {
  const auto version = [](std::string_view driver) {
    return driver.substr(std::min(driver.find(", OpenCL "), driver.size()));
  };
  return left.driver == right.driver ||
         (left.vendor == right.vendor && version(left.driver) == version(right.driver));
}

/// As BOINC's own library: the first platform whose GPU at that index is of the right make.
const DeviceInfo* find_granted(const std::vector<DeviceInfo>& devices, const BoincGpu& granted) {
  const DeviceInfo* previous = nullptr;
  unsigned in_platform = 0;
  unsigned of_type = 0;
  for (const DeviceInfo& device : devices) {
    if (!device.is_gpu) {
      continue;
    }
    in_platform = previous != nullptr && same_platform(*previous, device) ? in_platform + 1 : 0;
    previous = &device;
    if (has_boinc_type(device, granted.type) &&
        (granted.opencl_index ? granted.opencl_index == in_platform
                              : granted.number == of_type++)) {
      return &device;
    }
  }
  return nullptr;
}

Placement on_granted(Inventory& inventory, const BoincGpu& granted) {
  const bool nvidia = granted.type == "NVIDIA";
  const DeviceInfo* const opencl = nvidia && !granted.opencl_index
                                       ? nullptr
                                       : find_granted(inventory.devices(Route::kOpenCl), granted);
  if (nvidia) {
    for (const Card& card : inventory.cards()) {
      if (opencl != nullptr ? card.opencl && card.opencl->index == opencl->index
                            : card.cuda && card.cuda->index == granted.number) {
        return on_card(inventory, card);
      }
    }
  }
  if (opencl == nullptr) {
    const std::vector<std::string>& problems = inventory.problems(Route::kOpenCl);
    throw Failure{
        Exit::kNoUsableDevice,
        fmt::format("BOINC granted GPU {} of type {}, which no driver lists{}.",
                    granted.opencl_index ? *granted.opencl_index : *granted.number,
                    quote(granted.type), problems.empty() ? "" : " (" + problems[0] + ")"),
        "Check its driver, then restart BOINC."};
  }
  return {.routes = {*opencl}};
}

Placement on_choice(Inventory& inventory, const DeviceChoice& choice) {
  switch (choice.kind) {
    case Kind::kBest:
      return on_best(inventory);
    case Kind::kCpu:
      return {.or_cpu = true};
    case Kind::kCuda:
      return on_route(inventory, Route::kCuda, choice);
    case Kind::kOpenCl:
      return on_route(inventory, Route::kOpenCl, choice);
    case Kind::kPci:
    case Kind::kUid:
      return on_named_card(inventory, choice);
    case Kind::kBoinc:
      return on_granted(inventory, choice.granted);
    case Kind::kAll:
    case Kind::kGpu:
      break;
  }
  const std::optional<Card> card = inventory.card(choice.index);
  if (!card) {
    throw absent(fmt::format("GPU {}", choice.index));
  }
  return on_card(inventory, *card);
}

/// The number that a bare `-d` gives to the device's card.
std::optional<std::size_t> gpu_number(const std::vector<Card>& cards, const DeviceInfo& device) {
  for (std::size_t number = 0; number < cards.size(); ++number) {
    const auto& route = device.route == Route::kCuda ? cards[number].cuda : cards[number].opencl;
    if (route && route->index == device.index) {
      return number;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<DeviceChoice> parse_device_choice(std::string_view text) {
  const std::string lower = to_lower(text);
  if (lower == "cpu" || lower == "all") {
    return DeviceChoice{.kind = lower == "cpu" ? Kind::kCpu : Kind::kAll};
  }
  std::string_view digits = lower;
  const Kind kind = consume(digits, "cuda:")     ? Kind::kCuda
                    : consume(digits, "opencl:") ? Kind::kOpenCl
                                                 : Kind::kGpu;
  const auto index = parse_number<unsigned>(digits);
  return index ? std::optional{DeviceChoice{kind, *index, lower}} : std::nullopt;
}

const Inventory::Listing& Inventory::listing(Route route) {
  std::optional<Listing>& known = route == Route::kCuda ? cuda_ : opencl_;
  if (!known) {
    known.emplace(Listing{});
    known->devices = lister_(route, &known->problems);
  }
  return *known;
}

const std::vector<DeviceInfo>& Inventory::devices(Route route) { return listing(route).devices; }
const std::vector<std::string>& Inventory::problems(Route route) { return listing(route).problems; }

// Two OpenCL platforms may offer one card; the first stands for it.
std::vector<Card> Inventory::opencl_cards() {
  std::vector<Card> cards;
  for (const DeviceInfo& device : devices(Route::kOpenCl)) {
    const auto known = [&](const Card& card) {
      return !device.pci_address.empty() && card.opencl->pci_address == device.pci_address;
    };
    if (device.is_gpu && std::ranges::none_of(cards, known)) {
      cards.push_back({std::nullopt, device});
    }
  }
  return cards;
}

std::vector<Card> Inventory::cards() {
  std::vector<Card> cards = opencl_cards();
  for (const DeviceInfo& device : devices(Route::kCuda)) {
    const auto twin = std::ranges::find_if(
        cards, [&](const Card& card) { return !card.cuda && same_card(*card.opencl, device); });
    if (twin == cards.end()) {
      cards.push_back({device, std::nullopt});
    } else {
      twin->cuda = device;
    }
  }
  return cards;
}

std::optional<Card> Inventory::card(unsigned index) {
  std::vector<Card> known = opencl_cards();
  if (index >= known.size() || made_by(known[index].info(), "nvidia")) {
    known = cards();
  }
  return index < known.size() ? std::optional{known[index]} : std::nullopt;
}

std::vector<Placement> place(Inventory& inventory, const std::vector<DeviceChoice>& choices) {
  std::vector<Placement> placements;
  for (DeviceChoice choice : choices) {
    do {
      placements.push_back(on_choice(inventory, choice));
    } while (choice.kind == Kind::kAll && inventory.card(++choice.index));
  }
  return placements;
}

std::string unique_id(const DeviceInfo& device) {
  std::string id;
  std::ifstream{"/sys/bus/pci/devices/" + device.pci_address + "/unique_id"} >> id;
  return id;
}

std::string describe_devices(Inventory& inventory, bool json) {
  const auto row = [](std::string_view gpu, std::string_view id, std::string_view rest) {
    return fmt::format("{:5}{:10}{}", gpu, id, rest);
  };
  const std::vector<Card> cards = inventory.cards();
  std::string table = row("GPU", "Device", "Name");
  std::string remarks;
  Json devices = Json::array();
  Json problems = Json::array();
  for (const Route route : {Route::kCuda, Route::kOpenCl}) {
    for (const DeviceInfo& device : inventory.devices(route)) {
      const auto number = gpu_number(cards, device);
      table += "\n" +
               row(number ? std::to_string(*number) : "", device.id(),
                   fmt::format("{}, {} MiB{}{}, driver {}", device.name, device.memory_bytes >> 20,
                               device.pci_address.empty() ? "" : ", PCI ", device.pci_address,
                               device.driver));
      Json entry = Json::object()
                       .add("id", device.id())
                       .add("name", device.name)
                       .add("vendor", device.vendor)
                       .add("driver", device.driver)
                       .add("is-gpu", device.is_gpu)
                       .add("pci", device.pci_address)
                       .add("uid", unique_id(device))
                       .add("fp64", device.has_fp64)
                       .add("compute-units", device.compute_units)
                       .add("memory-bytes", device.memory_bytes);
      devices.append(number ? entry.add("gpu", *number) : entry);
    }
    for (const std::string& problem : inventory.problems(route)) {
      remarks += "\n" + problem;
      problems.append(problem);
    }
  }
  const char* const cpu = "this machine's processor";
  devices.append(Json::object().add("id", "cpu").add("name", cpu).add("is-gpu", false));
  return json ? Json::object().add("devices", devices).add("problems", problems).text()
              : table + "\n" + row("", "cpu", cpu) + remarks;
}

}  // namespace lehmer
