#include "cli/commands.h"

namespace leafd::cli {

Status doctor(Node& node) {
  bool has_examined = false;
  std::int64_t failures = 0;
  for (const SchemeKind& kind : scheme_catalog()) {
    const Checkups checkups = kind.examine(node);
    if (checkups.failed_with(ErrorCode::disabled)) continue;
    if (!checkups) return checkups.error();
    for (const auto& [subject, findings] : *checkups) {
      has_examined = true;
      fmt::print("{}\n", subject);
      for (const auto& [level, topic, text] : findings) {
        constexpr std::array labels{"ok", "WARN", "FAIL"};
        fmt::print("  {:<5} {:<12} {}\n", labels.at(static_cast<std::size_t>(level)), topic, text);
      }
      failures += std::ranges::count(findings, Finding::Level::failure, &Finding::level);
    }
  }
  if (!has_examined) return segments_off();
  if (failures == 0) return {};
  return Error{ErrorCode::store_unavailable, "{} of the checks failed", failures};
}

}  // namespace leafd::cli
