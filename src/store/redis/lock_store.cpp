#include <fmt/core.h>

#include "base/random.h"
#include "base/text.h"
#include "store/redis/stores.h"

namespace leafd::redis {
namespace {

constexpr std::string_view lock_script =
#include "embedded/lock.lua.inc"
    ;

std::string new_token() {
  return fmt::format("{:016x}{:016x}", secure_random(), secure_random());
}

Error not_holder(std::string_view name) {
  return {ErrorCode::not_holder,
          fmt::format("this token does not hold lock {}; it has expired, or was released",
                      in_quotes(name))};
}

}  // namespace

lock::Store lock_store(Pipeline& pipeline) {
  return
      [&pipeline, node = new_token()](const lock::Request& request, Completion<lock::Hold> done) {
        constexpr std::array actions{"acquire", "renew", "release", "abandon"};
        const bool acquires = request.action == lock::Action::acquire;
        pipeline.submit(
            {lock_script,
             {pipeline.key("lock", request.name), pipeline.key("next", request.name)},
             {actions.at(static_cast<std::size_t>(request.action)),
              acquires ? new_token() : request.token, request.owner, std::to_string(request.ttl_ms),
              request.wait_ms > 0 ? node : ""}},
            [acquires, name = request.name, done = std::move(done)](const Result<Reply>& reply) {
              if (!reply) return done(reply.error());
              if (reply->empty())
                return done(acquires ? lock::held_by_another(name) : not_holder(name));
              done(lock::Hold{reply->at(0), std::stoll(reply->at(1))});
            });
      };
}

}  // namespace leafd::redis
