#include "io/system.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <io.h>
#include <sys/stat.h>
#include <windows.h>

#include <array>
#include <cstdlib>
#include <ctime>
#include <string_view>

#include "io/file.h"
#include "io/stop_flag.h"

namespace lehmer {
namespace {

std::error_code last_error() { return {static_cast<int>(GetLastError()), std::system_category()}; }

/// Runs on a thread of its own. Returning FALSE ends the process.
BOOL WINAPI on_console_event(DWORD event) {
  if (event == CTRL_LOGOFF_EVENT) {  // Only services get this, and they outlast a user's session.
    return TRUE;
  }
  const StopRequest request = request_stop();
  if (event == CTRL_CLOSE_EVENT || event == CTRL_SHUTDOWN_EVENT) {
    Sleep(INFINITE);  // The process ends when this returns, or some seconds from now.
  }
  return request == StopRequest::kFresh ? TRUE : FALSE;
}

}  // namespace

std::vector<std::string> program_arguments(int /*argc*/, char** /*argv*/) {
  int count = 0;
  wchar_t** const words = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> arguments;
  for (int index = 1; index < count; ++index) {
    arguments.push_back(fs::path{words[index]}.string());
  }
  LocalFree(words);
  return arguments;
}

fs::path user_cache_folder() {
  const wchar_t* const folder = _wgetenv(L"LOCALAPPDATA");
  return folder == nullptr ? fs::path{} : folder;
}

// The C library that every Windows has knows no "x" in a mode.
std::FILE* open_stream(const fs::path& path, const char* mode) {
  const bool append = mode[0] == 'a';
  const int flags = _O_WRONLY | _O_CREAT | _O_BINARY | _O_NOINHERIT |
                    (append ? _O_APPEND : _O_TRUNC) |
                    (std::string_view{mode}.ends_with('x') ? _O_EXCL : 0);
  const int descriptor = _wopen(path.c_str(), flags, _S_IREAD | _S_IWRITE);
  return descriptor < 0 ? nullptr : _fdopen(descriptor, append ? "ab" : "wb");
}

bool sync_stream(std::FILE* stream) {
  return std::fflush(stream) == 0 && _commit(_fileno(stream)) == 0;
}

// Renames write through instead.
void sync_folder(const fs::path& /*folder*/) {}

std::error_code rename_once(const fs::path& from, const fs::path& to) {
  return MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH)
             ? std::error_code{}
             : last_error();
}

bool is_busy(std::error_code error) {
  return error == std::errc::permission_denied ||
         error == std::error_code{ERROR_SHARING_VIOLATION, std::system_category()};
}

std::unique_ptr<ProcessLock> ProcessLock::try_take(const fs::path& path) {
  HANDLE file = INVALID_HANDLE_VALUE;
  // The last holder may be removing the file.
  const std::error_code error = retry_while_busy([&] {
    file = CreateFileW(path.c_str(), GENERIC_READ,
                       FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr, OPEN_ALWAYS,
                       FILE_ATTRIBUTE_NORMAL, nullptr);
    return file == INVALID_HANDLE_VALUE ? last_error() : std::error_code{};
  });
  if (error) {
    throw file_failure("create", path, error);
  }
  // A locked byte cannot be read or written, so it lies far beyond the file's end.
  OVERLAPPED place{};
  place.Offset = 1U << 30;
  // A file system without locks gives another error; work must go on there.
  if (!LockFileEx(file, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &place) &&
      GetLastError() == ERROR_LOCK_VIOLATION) {
    CloseHandle(file);
    return nullptr;
  }
  return std::make_unique<ProcessLock>(path, reinterpret_cast<std::intptr_t>(file));
}

ProcessLock::~ProcessLock() {
  CloseHandle(reinterpret_cast<HANDLE>(handle_));
  // Sharing nothing, this fails and leaves the file if the next holder has it open already.
  const HANDLE last = CreateFileW(path_.c_str(), DELETE, 0, nullptr, OPEN_EXISTING,
                                  FILE_FLAG_DELETE_ON_CLOSE, nullptr);
  if (last != INVALID_HANDLE_VALUE) {
    CloseHandle(last);
  }
}

std::atomic<bool>& catch_stop_signals() {
  SetConsoleCtrlHandler(on_console_event, TRUE);
  return stop_flag();
}

// A console that cannot be made to obey escape codes counts as none.
int terminal_columns() {
  const HANDLE output = GetStdHandle(STD_OUTPUT_HANDLE);
  DWORD mode = 0;
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (!GetConsoleMode(output, &mode) ||
      !SetConsoleMode(output, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) ||
      !GetConsoleScreenBufferInfo(output, &screen)) {
    return 0;
  }
  SetConsoleOutputCP(CP_UTF8);
  return screen.srWindow.Right - screen.srWindow.Left + 1;
}

std::string time_now(const char* format, Zone zone) {
  const std::time_t now = std::time(nullptr);
  // On Windows each thread has its own result of these two.
  const std::tm* const parts = zone == Zone::kUtc ? std::gmtime(&now) : std::localtime(&now);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, parts)};
}

SystemName system_name() {
  constexpr int kWindows64 = 4;
  OSVERSIONINFOW version{};
  version.dwOSVersionInfoSize = sizeof version;
  GetVersionExW(&version);
  return {"Windows",
          fmt::format("{}.{}.{}", version.dwMajorVersion, version.dwMinorVersion,
                      version.dwBuildNumber),
          "x86_64", kWindows64};
}

}  // namespace lehmer
