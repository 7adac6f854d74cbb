#include <string>
#include <vector>

#include "app/backends.h"
#include "app/bench.h"
#include "app/status.h"
#include "app/worker.h"
#include "io/result.h"

namespace lehmer {
namespace {

Exit run(const Options& options, Console& console) {
  switch (options.command) {
    case Command::kWork:
    case Command::kVerify:
      return run_workers(options, console);
    case Command::kBench:
      run_bench(options, console);
      break;
    case Command::kDevices: {
      Inventory inventory = this_machine();
      console.print(describe_devices(inventory, options.json));
      break;
    }
    case Command::kStatus:
      console.print(describe_status(options));
      break;
    case Command::kHelp:
      console.print(help_text());
      break;
    case Command::kVersion:
      console.print(std::string{"lehmer "} + kVersion);
      break;
  }
  return Exit::kFinished;
}

Exit run(const std::vector<std::string>& arguments) {
  Console console;
  try {
    return run(load_options(arguments), console);
  } catch (const Failure& failure) {
    console.print_error(failure.what());
    return failure.status();
  } catch (const std::exception& error) {
    console.print_error(std::string{"Unexpected error: "} + error.what() +
                        ". Saved work is intact; please report this.");
    return Exit::kCheckFailed;
  }
}

}  // namespace
}  // namespace lehmer

int main(int argc, char** argv) {
  return static_cast<int>(lehmer::run(std::vector<std::string>(argv + 1, argv + argc)));
}
