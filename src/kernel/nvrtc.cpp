#include "nvrtc.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "driver.h"
#include "shared_library.h"

namespace lehmer::kernel {
namespace {

namespace fs = std::filesystem;

struct Unit;  // nvrtcProgram points to one.

std::vector<fs::path> candidate_paths() {
  std::vector<fs::path> folders{""};
  if (const char* const toolkit = std::getenv("CUDA_PATH"); toolkit != nullptr && *toolkit != 0) {
    folders.push_back(fs::path{toolkit} / (kIsWindows ? "bin" : "lib64"));
    folders.push_back(fs::path{toolkit} / (kIsWindows ? "bin/x64" : "lib"));
  }
  std::vector<const char*> names{"nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"};
  if (!kIsWindows) {
    folders.emplace_back("/usr/local/cuda/lib64");
    names = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"};
  }
  std::vector<fs::path> paths;
  for (const char* const name : names) {
    for (const fs::path& folder : folders) {
      paths.push_back(folder / name);
    }
  }
  return paths;
}

std::optional<SharedLibrary> try_to_load(const fs::path& path) {
  try {
    return SharedLibrary{path.string()};
  } catch (const DeviceError&) {
    return std::nullopt;
  }
}

std::vector<std::string> option_list(int architecture, int major, ir::Maths maths) {
  std::vector<std::string> options{fmt::format("--gpu-architecture=sm_{}", architecture),
                                   maths == ir::Maths::kStrict ? "--fmad=false" : "--fmad=true",
                                   "--ptxas-options=-v"};
  // Not --use_fast_math, whose pow of a negative number is NaN, unlike that of relaxed OpenCL.
  if (maths == ir::Maths::kRelaxed) {
    options.insert(options.end(), {"--ftz=true", "--prec-div=false", "--prec-sqrt=false"});
  }
  // NVRTC's own cache would keep a second copy, and skip the assembler whose report is wanted.
  if (major >= 13) {
    options.emplace_back("--no-cache");
  }
  return options;
}

}  // namespace

struct Nvrtc::Api {
  explicit Api(const SharedLibrary& loaded) : library{loaded} { call(get_version, &major, &minor); }

  template <class Function, class... Arguments>
  void call(const Function& function, Arguments... arguments) const {
    if (const int status = function(arguments...); status != 0) {
      throw DeviceError{fmt::format("{} failed: {}.", function.name(), error_text(status))};
    }
  }

  [[nodiscard]] bool targets(int architecture) const {
    int count = 0;
    call(count_architectures, &count);
    std::vector<int> architectures(count);
    call(get_architectures, architectures.data());
    return std::ranges::count(architectures, architecture) != 0;
  }

  using SizeQuery = Entry<int(Unit*, std::size_t*)>;
  using TextQuery = Entry<int(Unit*, char*)>;

  [[nodiscard]] std::string fetch(Unit* unit, const SizeQuery& size, const TextQuery& get) const {
    std::size_t bytes = 0;
    call(size, unit, &bytes);
    std::string text(bytes, '\0');
    call(get, unit, text.data());
    return text;
  }

  SharedLibrary library;
  int major = 0;
  int minor = 0;
  Entry<const char*(int)> error_text{library, "nvrtcGetErrorString"};
  Entry<int(int*, int*)> get_version{library, "nvrtcVersion"};
  Entry<int(int*)> count_architectures{library, "nvrtcGetNumSupportedArchs"};
  Entry<int(int*)> get_architectures{library, "nvrtcGetSupportedArchs"};
  Entry<int(Unit**, const char*, const char*, int, const char* const*, const char* const*)> create{
      library, "nvrtcCreateProgram"};
  Entry<int(Unit**)> destroy{library, "nvrtcDestroyProgram"};
  Entry<int(Unit*, int, const char* const*)> compile{library, "nvrtcCompileProgram"};
  SizeQuery log_size{library, "nvrtcGetProgramLogSize"};
  TextQuery get_log{library, "nvrtcGetProgramLog"};
  SizeQuery cubin_size{library, "nvrtcGetCUBINSize"};
  TextQuery get_cubin{library, "nvrtcGetCUBIN"};
};

Nvrtc::Nvrtc(int architecture, int newest_major) : architecture_{architecture} {
  std::string reason = "NVRTC, the compiler of the CUDA toolkit, is not installed.";
  for (const fs::path& path : candidate_paths()) {
    const std::optional<SharedLibrary> library = try_to_load(path);
    if (!library) {
      continue;
    }
    api_ = std::make_shared<const Api>(*library);
    if (api_->major > newest_major) {
      reason = fmt::format("NVRTC {} is newer than the driver, which runs CUDA {}.", version(),
                           newest_major);
    } else if (!api_->targets(architecture)) {
      reason = fmt::format("NVRTC {} cannot compile for sm_{}.", version(), architecture);
    } else {
      // NVRTC loads this by its bare name, which fails outside the system's search path.
      try_to_load(path.parent_path() /
                  (kIsWindows ? fmt::format("nvrtc-builtins64_{}{}.dll", api_->major, api_->minor)
                              : "libnvrtc-builtins.so." + version()));
      return;
    }
  }
  throw DeviceError{reason};
}

std::string Nvrtc::version() const { return fmt::format("{}.{}", api_->major, api_->minor); }

std::string Nvrtc::options(ir::Maths maths) const {
  std::string text;
  for (const std::string& option : option_list(architecture_, api_->major, maths)) {
    text += (text.empty() ? "" : " ") + option;
  }
  return text;
}

Nvrtc::Output Nvrtc::compile(const std::string& source, ir::Maths maths) const {
  Unit* unit = nullptr;
  api_->call(api_->create, &unit, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  const Owned<Unit> owner{unit, [this](Unit* done) { api_->destroy(&done); }};
  const auto options = option_list(architecture_, api_->major, maths);
  std::vector<const char*> pointers;
  for (const std::string& option : options) {
    pointers.push_back(option.c_str());
  }
  const int status = api_->compile(unit, static_cast<int>(pointers.size()), pointers.data());
  std::string log = api_->fetch(unit, api_->log_size, api_->get_log);
  std::erase(log, '\0');
  if (status != 0) {
    throw_build_error(source, log + api_->error_text(status));
  }
  return {api_->fetch(unit, api_->cubin_size, api_->get_cubin), log};
}

}  // namespace lehmer::kernel
