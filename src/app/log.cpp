#include "app/log.h"

#include <spdlog/async.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "base/text.h"

namespace leafd::app {
namespace {

class QuotedMessage final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& line, const std::tm& /*time*/,
              spdlog::memory_buf_t& out) override {
    out.append(in_quotes({line.payload.data(), line.payload.size()}));
  }
  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<QuotedMessage>();
  }
};

}  // namespace

void start_log(const Settings& settings) {
  spdlog::set_default_logger(spdlog::create_async_nb<spdlog::sinks::stderr_color_sink_mt>("leafd"));
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<QuotedMessage>('*').set_pattern(
      settings.log_as_json ? R"({"time":"%Y-%m-%dT%T.%e%z","level":"%l","message":%*})"
                           : "%Y-%m-%dT%T.%e%z %^%l%$ %v");
  spdlog::set_formatter(std::move(formatter));
  spdlog::set_level(settings.log_level);
}

}  // namespace leafd::app
