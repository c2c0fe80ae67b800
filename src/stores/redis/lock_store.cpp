#include <fmt/core.h>

#include "base/random.h"
#include "base/text.h"
#include "embedded.h"
#include "stores/redis/backend.h"

namespace leafd::redis {
namespace {

std::string new_token() {
  return fmt::format("{:016x}{:016x}", secure_random(), secure_random());
}

Error not_holder(std::string_view name) {
  return {ErrorCode::not_holder,
          "this token does not hold lock {}; it has expired, or was released", in_quotes(name)};
}

Result<lock::Hold> to_hold(const Reply& reply, const std::string& key) {
  if (const auto fence = reply.size() == 2 ? parse_integer(reply[1]) : std::nullopt)
    return lock::Hold{reply[0], *fence};
  return Error{ErrorCode::store_unavailable,
               "the Redis key {} holds something other than a lock; delete it once "
               "nobody holds that lock",
               in_quotes(key)};
}

void attempt_lock(Pipeline& pipeline, const std::string& node, const lock::Request& request,
                  Completion<lock::Hold> done) {
  const bool acquires = request.action == "acquire";
  const std::string key = pipeline.key("lock", request.name);
  pipeline.submit(
      {embedded::lock_lua,
       {key, pipeline.key("next", request.name)},
       {request.action, acquires ? new_token() : request.token, request.owner,
        std::to_string(request.ttl_ms), request.wait_ms > 0 ? node : ""}},
      [acquires, key, name = request.name, done = std::move(done)](const Result<Reply>& reply) {
        if (!reply) return done(reply.error());
        if (reply->empty()) return done(acquires ? lock::held_by_another(name) : not_holder(name));
        done(to_hold(*reply, key));
      });
}

void look_at_locks(Pipeline& pipeline, const std::vector<std::string>& names,
                   Completion<lock::Holders> done) {
  Call call{embedded::lock_lua, {}, {"look"}};
  for (const std::string& name : names) call.keys.push_back(pipeline.key("lock", name));
  pipeline.submit(std::move(call), std::move(done));
}

}  // namespace

lock::Store lock_store(Pipeline& pipeline) {
  return {.worker = pipeline.worker(),
          .attempt = std::bind_front(attempt_lock, std::ref(pipeline), new_token()),
          .look = std::bind_front(look_at_locks, std::ref(pipeline)),
          .health = pipeline.health()};
}

}  // namespace leafd::redis
