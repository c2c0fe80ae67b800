#include "stores/redis/backend.h"

namespace leafd::redis {
namespace {

// Keeps the fingerprints of codes in one hash, which has a field for each tag.
class RedisFingerprints final : public code::FingerprintStore {
 public:
  explicit RedisFingerprints(const RedisUrl& url)
      : key_(url.prefix + "tag:code"), session_(url, Use::counters) {}

  Result<std::optional<std::string>> read(const std::string& tag) override {
    const Reply reply = TRY(session_.run(
        {"local _, tag = ...; return {redis.call('HGET', KEYS[2], tag) or nil}", {key_}, {tag}}));
    return reply.empty() ? std::nullopt : std::optional(reply.front());
  }

  Status add(const std::string& tag, const std::string& fingerprint) override {
    return session_
        .run({"redis.call('HSETNX', KEYS[2], select(2, ...)); return {}",
              {key_},
              {tag, fingerprint}})
        .status();
  }

 private:
  const std::string key_;
  Session session_;
};

}  // namespace

FingerprintStorePointer fingerprint_store(const RedisUrl& url) {
  return std::make_unique<RedisFingerprints>(url);
}

}  // namespace leafd::redis
