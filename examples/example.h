#pragma once

#include <lehmer/kernel.h>

#include <cstdio>
#include <string_view>

namespace example {

struct Settings {
  lehmer::kernel::Maths maths = lehmer::kernel::Maths::kStrict;
  bool native_atomics = true;
};

/// Opens the device that the command line names, and runs `is_right` on it. Gives the exit status:
/// 0 right, 1 wrong, 2 a bad command line, 3 the device is absent or lacks something, 4 another
/// error.
inline int run(int argc, char** argv, bool (*is_right)(lehmer::kernel::Device&, const Settings&)) {
  Settings settings;
  lehmer::kernel::DeviceOptions options;
  bool is_understood = argc > 1 && argv[1][0] != '-';
  for (int i = 2; i < argc; ++i) {
    const std::string_view option = argv[i];
    if (option == "--relaxed") {
      settings.maths = lehmer::kernel::Maths::kRelaxed;
    } else if (option == "--no-native-atomics") {
      settings.native_atomics = false;
    } else if (option == "--no-fallback") {
      options.may_fall_back = false;
    } else {
      is_understood = false;
    }
  }
  if (!is_understood) {
    std::fprintf(stderr,
                 "Usage: %s cpu|opencl:N|cuda:N|best [--relaxed] [--no-native-atomics] "
                 "[--no-fallback]\n",
                 argv[0]);
    return 2;
  }
  try {
    const auto device = lehmer::kernel::open_device(argv[1], options);
    std::printf("device %s (%s)\n", device->info().id().c_str(), device->info().name.c_str());
    const bool passed = is_right(*device, settings);
    std::puts(passed ? "right" : "WRONG");
    return passed ? 0 : 1;
  } catch (const std::exception& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s\n", error.what());
    return dynamic_cast<const lehmer::kernel::DeviceError*>(&error) != nullptr ? 3 : 4;
  }
}

}  // namespace example
