#include "stores/redis/backend.h"

namespace leafd::redis {
namespace {

// Quotes the text as one argument for redis-cli.
std::string cli_word(std::string_view text) {
  std::string word;
  for (const unsigned char c : text) {
    const bool is_special = c < ' ' || c == '"' || c == '\\' || c == '\x7f';
    word += is_special ? fmt::format("\\x{:02x}", c) : std::string(1, static_cast<char>(c));
  }
  return '"' + word + '"';
}

// Keeps the fingerprints of codes in one hash, which has a field for each tag.
class RedisFingerprints final : public code::FingerprintStore {
 public:
  explicit RedisFingerprints(const RedisUrl& url)
      : key_(url.prefix + "tag:code"), session_(url, Use::counters) {}

  Result<std::optional<std::string>> read(const std::string& tag) override {
    const Reply reply = TRY(session_.run_command("HGET", key_, {tag}));
    return reply.empty() ? std::nullopt : std::optional(reply.front());
  }

  Status add(const std::string& tag, const std::string& fingerprint) override {
    return session_.run_command("HSETNX", key_, {tag, fingerprint}).status();
  }

 private:
  const std::string key_;
  Session session_;
};

class RedisBackend final : public Backend {
 public:
  RedisBackend(RedisUrl url, const StoreOptions& options)
      : url_(std::move(url)), options_(options) {}

  std::string name() const override { return describe(url_); }
  Result<std::string> create_tables() override {
    return std::string("Redis needs no tables; add a tag with `leafd tag add NAME`");
  }
  std::vector<Finding> examine() override { return redis::examine(url_, Use::serials_and_locks); }

  Result<RecordStorePointer> open_records(const RecordOptions& /*options*/) override {
    return record_store(url_, keeps_counters() ? Use::counters : Use::serials_and_locks);
  }

  CounterLocation counter_location() const override {
    return {"counters on " + name(),
            {{"redis", std::to_string(url_.database), url_.prefix}, {to_string(url_.host)}}};
  }
  Result<TagStoreFactory> open_counters() override {
    return tag_stores(url_, options_.default_step, !options_.marks_only);
  }
  std::string how_to_set_step(const std::string& tag, std::int64_t step) const override {
    return fmt::format("HSET {} {} {}", cli_word(url_.prefix + "tag:step"), cli_word(tag), step);
  }

  Result<serial::StorePointer> open_serials(guard::Guard* guard, WaitLimits wait) override {
    return serial_store(*TRY(open_pipeline()), guard, wait.longest);
  }
  Result<lock::Store> open_locks() override { return lock_store(*TRY(open_pipeline())); }
  Result<bool> has_serial(const std::string& name) const override {
    return redis::has_serial(url_, name);
  }
  Result<FingerprintStorePointer> open_fingerprints() override {
    return FingerprintStorePointer(std::make_unique<RedisFingerprints>(url_));
  }

 private:
  Result<Pipeline*> open_pipeline() {
    if (!pipeline_) pipeline_ = std::make_unique<Pipeline>(url_, TRY(options_.open_state()));
    return pipeline_.get();
  }

  const RedisUrl url_;
  const StoreOptions& options_;
  std::unique_ptr<Pipeline> pipeline_;  // Serials and locks share it.
};

}  // namespace

BackendPointer open_backend(const RedisUrl& url, const StoreOptions& options) {
  return std::make_shared<RedisBackend>(url, options);
}

}  // namespace leafd::redis
