#pragma once

#include "schemes/code/fingerprints.h"
#include "stores/sql/link.h"

namespace leafd {

// Keeps the fingerprints of codes in the table leaf_code.
class SqlFingerprints final : public code::FingerprintStore {
 public:
  explicit SqlFingerprints(SqlLinkPointer link) : link_(std::move(link)) {}

  Result<std::optional<std::string>> read(const std::string& tag) override {
    const Rows rows =
        TRY(link_->run("SELECT format_version, fingerprint FROM leaf_code WHERE biz_tag = " +
                       link_->literal(tag)));
    if (rows.empty()) return {};
    if (integer(rows.front().at(0)) == version) return rows.front().at(1);
    return Error{ErrorCode::unknown_format, "leaf_code has an unknown format; upgrade leafd"};
  }

  Status add(const std::string& tag, const std::string& fingerprint) override {
    const std::string row =
        fmt::format("leaf_code (biz_tag, format_version, fingerprint) VALUES ({}, {}, {})",
                    link_->literal(tag), version, link_->literal(fingerprint));
    return link_->execute(link_->insert_if_new(row, "biz_tag"));
  }

 private:
  static constexpr std::int64_t version = 1;

  const SqlLinkPointer link_;
};

}  // namespace leafd
