// Does to a program what other Windows programs do. Usage:
//   launcher hold FILE      keeps the file open for two seconds, as a virus scanner may
//   launcher kill COMMAND   runs the command, and terminates it without warning once it has saved

#include <windows.h>

#include <cstdio>
#include <string_view>

namespace {

int hold(const char* path) {
  if (CreateFileA(path, GENERIC_READ, FILE_SHARE_READ, nullptr, OPEN_EXISTING, 0, nullptr) ==
      INVALID_HANDLE_VALUE) {
    return 1;
  }
  std::puts("holding");
  std::fflush(stdout);
  Sleep(2000);
  return 0;
}

int kill_after_save(char* command) {
  STARTUPINFOA startup{};
  startup.cb = sizeof startup;
  PROCESS_INFORMATION child{};
  DeleteFileA("checkpoint.txt");
  if (!CreateProcessA(nullptr, command, nullptr, nullptr, TRUE, 0, nullptr, nullptr, &startup,
                      &child)) {
    return 1;
  }
  while (GetFileAttributesA("checkpoint.txt") == INVALID_FILE_ATTRIBUTES) {
    if (WaitForSingleObject(child.hProcess, 70) != WAIT_TIMEOUT) {
      return 1;
    }
  }
  const bool killed = TerminateProcess(child.hProcess, 1);
  WaitForSingleObject(child.hProcess, INFINITE);
  return killed ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    return 2;
  }
  return std::string_view{argv[1]} == "hold" ? hold(argv[2]) : kill_after_save(argv[2]);
}
