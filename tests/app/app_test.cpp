#include <gtest/gtest.h>

#include "app/options.h"
#include "io/mutation.h"

namespace lehmer {
namespace {

using kernel::DeviceInfo;
using kernel::Route;

Options options_from(std::string_view config) {
  return apply_settings(parse_config(config, "config.txt"));
}

TEST(Options, AConfigFileIsReadAsPeopleSaveIt) {
  const Options options = options_from(
      "\xef\xbb\xbf# mine\r\n\r\n  -USER \"A B\"\t--log=5000 # why\r\n-log 7 -pool \"C:\\a b\"\n"
      "-factors 233,1103 -PRP 29 --save-every 0.5");
  EXPECT_EQ(options.user, "A B");
  EXPECT_EQ(options.schedule.report_every, 7U);
  EXPECT_EQ(options.schedule.save_every_seconds, 0.5);
  EXPECT_EQ(options.pool, "C:\\a b");
  EXPECT_EQ(to_line(options.job.value()), "PRP=1,2,29,-1,\"233,1103\"");
}

TEST(Options, PrpllsTuningIsIgnored) {
  const Options options = options_from(
      "-use INPLACE=1,NO_ASM -use A -fft 1:512:8:512:202 -od -5 -v -maxAlloc 8G -carry long\n"
      "! 512:15:512 TAIL_KERNELS=2\n-tune ntt,quick=7 -fft 1K:9:1K -unsafeMath -workers 2");
  EXPECT_EQ(options.workers, 2);
  EXPECT_FALSE(options.transform.type || options.transform.length);
  EXPECT_EQ(options.ignored.size(), 9U);
}

TEST(Options, BadOnesAreRefusedByName) {
  for (const std::string bad :
       {"-log 0",     "-save 0",     "-save-every 0",   "-save-every nan", "-iters 0",
        "-iters -1",  "-iters 1e3",  "-threads 0",      "-workers 5",      "-block 300",
        "-proof 14",  "-d gpu",      "-d -1",           "-d 0,",           "-user",
        "-user -d 0", "-frobnicate", "stray",           "-json",           "-noclean=1",
        "-keep all",  "-factors 23", "-status -devices"}) {
    try {
      options_from(bad);
      ADD_FAILURE() << bad;
    } catch (const Failure& failure) {
      EXPECT_EQ(failure.status(), Exit::kBadInput);
      const std::string name =
          bad == "-status -devices" ? "-devices" : bad.substr(0, bad.find(' '));
      EXPECT_NE(std::string{failure.what()}.find(name), std::string::npos) << failure.what();
    }
  }
}

TEST(Options, TheParserSurvivesMutations) {
  EXPECT_GT(fuzz({"-user \"a b\" -d cuda:1,0 -fft fp64:4.5M -log 1000\n! 1:2:3 A=1\n-use B",
                  "-prp 29 -factors 233 --proof=3 -save-every 2.5 -block 200 -iters 5"},
                 5000, [](const std::string& text) { return options_from(text).saves != 0; }),
            0);
}

/// In OpenCL's order: a processor, an Intel GPU, two NVIDIA cards, and the Intel GPU again. CUDA
/// has the NVIDIA cards the other way round, and a third.
class Machine : public testing::Test {
 protected:
  void add(Route route, const char* vendor, const char* address, unsigned units) {
    std::vector<DeviceInfo>& list = route == Route::kCuda ? cuda : opencl;
    DeviceInfo device;
    device.route = route;
    device.index = static_cast<unsigned>(list.size());
    device.name = device.vendor = device.driver = vendor;
    device.pci_address = address;
    device.is_gpu = !device.pci_address.empty();
    device.compute_units = units;
    list.push_back(device);
  }

  void SetUp() override {
    add(Route::kOpenCl, "PoCL", "", 64);
    add(Route::kOpenCl, "Intel", "0000:00:02.0", 96);
    add(Route::kOpenCl, "NVIDIA", "0000:0a:00.0", 20);
    add(Route::kOpenCl, "NVIDIA", "0000:0b:00.0", 80);
    add(Route::kOpenCl, "Intel", "0000:00:02.0", 96);
    add(Route::kCuda, "NVIDIA", "0000:0b:00.0", 80);
    add(Route::kCuda, "NVIDIA", "0000:0a:00.0", 20);
    add(Route::kCuda, "NVIDIA", "0000:0c:00.0", 10);
  }

  std::string routes(std::string_view config) { return routes(options_from(config).devices); }
  std::string granted(const BoincGpu& gpu) {
    return routes(std::vector{DeviceChoice{.kind = DeviceChoice::Kind::kBoinc, .granted = gpu}});
  }

  std::string routes(const std::vector<DeviceChoice>& choices) {
    asked.clear();
    Inventory inventory{[&](Route route, std::vector<std::string>* problems) {
      asked.push_back(route);
      problems->emplace_back("no driver");
      return route == Route::kCuda ? cuda : opencl;
    }};
    std::string text;
    for (const Placement& placement : place(inventory, choices)) {
      for (const DeviceInfo& device : placement.routes) {
        text += device.id() + " ";
      }
      text += (placement.or_cpu ? "cpu " : "") + placement.remark + ";";
    }
    return text;
  }

  std::vector<DeviceInfo> cuda;
  std::vector<DeviceInfo> opencl;
  std::vector<Route> asked;
};

TEST_F(Machine, ABareNumberCountsEachCardOnce) {
  EXPECT_EQ(routes("-d all"), "opencl:1 ;cuda:1 opencl:2 ;cuda:0 opencl:3 ;cuda:2 ;");
  EXPECT_EQ(routes("-d 3,1"), "cuda:2 ;cuda:1 opencl:2 ;");
  EXPECT_EQ(routes("-pci 0B:00.0"), "cuda:0 opencl:3 ;");
}

TEST_F(Machine, OnlyTheDriversNeededAreAsked) {
  EXPECT_EQ(routes("-d cpu"), "cpu ;");
  EXPECT_TRUE(asked.empty());
  EXPECT_EQ(routes("-d cuda:1"), "cuda:1 ;");
  EXPECT_EQ(asked, std::vector{Route::kCuda});
  EXPECT_EQ(routes("-d opencl:0,0"), "opencl:0 ;opencl:1 ;");
  EXPECT_EQ(asked, std::vector{Route::kOpenCl});
}

TEST_F(Machine, TheDefaultIsTheStrongestCardAndFallbacksAreExplained) {
  EXPECT_EQ(routes(""), "cuda:0 opencl:3 cuda:1 opencl:2 cuda:2 opencl:1 cpu ;");
  cuda.clear();
  EXPECT_EQ(routes("-d 1"), "opencl:2 Using OpenCL: no driver;");
  opencl.resize(1);
  EXPECT_EQ(routes(""), "cpu No GPU was found, so the CPU is used.;");
}

TEST_F(Machine, BoincCountsWithinAPlatform) {
  EXPECT_EQ(granted({"intel_gpu", 0, 0}), "opencl:1 ;");
  EXPECT_EQ(granted({"NVIDIA", 0, 1}), "cuda:0 opencl:3 ;");
  EXPECT_EQ(granted({"NVIDIA", 1, std::nullopt}), "cuda:1 opencl:2 ;");
  EXPECT_EQ(granted({"NVIDIA", 2, std::nullopt}), "cuda:2 ;");
  EXPECT_THROW(granted({"intel_gpu", 1, 1}), Failure);
  EXPECT_THROW(granted({"ATI", 0, 0}), Failure);

  add(Route::kOpenCl, "AMD", "0000:0d:00.0", 16);
  opencl[5].driver = opencl[4].driver = "Mesa, OpenCL 3.0";
  EXPECT_EQ(granted({"ATI", 0, 1}), "opencl:5 ;");

  opencl.resize(4);
  add(Route::kOpenCl, "Advanced Micro Devices, Inc.", "0000:0d:00.0", 16);
  add(Route::kOpenCl, "Advanced Micro Devices, Inc.", "0000:0e:00.0", 60);
  opencl[4].driver = "3444.0 (PAL,HSAIL), OpenCL 2.1 AMD-APP";
  opencl[5].driver = "3444.0 (PAL,LC), OpenCL 2.1 AMD-APP";
  EXPECT_EQ(granted({"ATI", 0, 1}), "opencl:5 ;");
  EXPECT_EQ(granted({"ATI", 1, std::nullopt}), "opencl:5 ;");
}

TEST_F(Machine, AnAbsentDeviceIsNeverReplaced) {
  for (const char* config : {"-d 4", "-d cuda:3", "-d opencl:5", "-pci 0d:00.0", "-uid 12ab"}) {
    try {
      routes(config);
      ADD_FAILURE() << config;
    } catch (const Failure& failure) {
      EXPECT_EQ(failure.status(), Exit::kNoUsableDevice);
    }
  }
}

}  // namespace
}  // namespace lehmer
