#pragma once

#include <cctz/civil_time.h>

#include "support/restores.h"

namespace leafd::test {

inline const std::string daily_series =
    R"("keyed": true, "backdate_days": 3, "template": "{series}/{yyyy}-{mm}-{dd}/{n:1}")";

// It is about noon in this zone, so no test sees a day end.
inline const std::int64_t hours_to_noon = 12 - unix_ms() / 3'600'000 % 24;

inline std::string days_ago(int days) {
  const cctz::civil_day day =
      cctz::civil_day(cctz::civil_second() + unix_ms() / 1000 + hours_to_noon * 3600) - days;
  return fmt::format("{:04}-{:02}-{:02}", day.year(), day.month(), day.day());
}

// A config file that gives the serial `invoice` a format.
class InvoiceConfig {
 public:
  explicit InvoiceConfig(const std::string& fields = "") { write(fields); }

  void write(const std::string& fields, const std::string& name = "invoice") const {
    const std::string format = fmt::format(R"({{"name": "{}", "utc_offset": "{:+03}:00", {}}})",
                                           name, hours_to_noon, fields);
    dir_.write("leafd.json",
               fmt::format(R"({{"serial": {{"formats": [{}]}}}})", fields.empty() ? "" : format));
  }
  Args flags() const { return Args{"--config", dir_ / "leafd.json"} + set(long_waits); }
  Args flags(const Database& db) const { return flags() + Args{"--db", db.url_text()}; }

 private:
  TempDir dir_;
};

inline Response invoice(const Node& node, const std::string& query) {
  return final_reply(node, "/api/serial/get/invoice?" + query);
}

}  // namespace leafd::test
