#include "base/log.h"

namespace leafd {
namespace {

std::shared_ptr<spdlog::logger>& current_logger() {
  // It is never destroyed, because a program may destroy its Allocator after our statics are gone.
  static auto* const current =
      new std::shared_ptr(std::make_shared<spdlog::logger>(std::string("leafd")));
  return *current;
}

}  // namespace

spdlog::logger& logger() {
  return *current_logger();
}

void set_logger(std::shared_ptr<spdlog::logger> next) {
  current_logger() = std::move(next);
}

}  // namespace leafd
