// Checks the device's maths functions, traits and printf. The kernel is in the library, in
// maths_check.cpp, so that any program can run the same check.
#include "example.h"

int main(int argc, char** argv) {
  return example::run(argc, argv,
                      [](lehmer::kernel::Device& device, const example::Settings& settings) {
                        const auto report = lehmer::kernel::check_maths(device, settings.maths);
                        std::fputs(report.text().c_str(), stdout);
                        return report.passed();
                      });
}
