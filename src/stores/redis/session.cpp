#include "stores/redis/session.h"

#include <fmt/core.h>

#include "base/text.h"
#include "embedded.h"

namespace leafd::redis {
namespace {

// The checks are repeated, because an operator can reconfigure the server while it runs.
constexpr Duration check_interval = 1s;

std::string whole_script(std::string_view script) {
  return fmt::format("return (function(...) {} end)(function(...) {} end)", embedded::history_lua,
                     script);
}

}  // namespace

std::vector<Result<Reply>> Session::run_all(const std::vector<Call>& calls) {
  if (const Status ready = connect_and_check(); !ready)
    return {calls.size(), in_our_words(ready.error())};

  std::vector<Result<Reply>> replies = connection_->run_all(
      mapped(calls, [&](const Call& call) { return command_for(call, /*by_digest=*/true); }));
  for (std::size_t i = 0; i < calls.size(); ++i) {
    // Redis forgets scripts at a restart or SCRIPT FLUSH. EVAL runs the script and caches it again.
    if (!replies[i] && replies[i].error().detail.starts_with("NOSCRIPT"))
      replies[i] = connection_->run(command_for(calls[i], /*by_digest=*/false));
    replies[i] = unwrap(std::move(replies[i]));
  }
  return replies;
}

Result<Reply> Session::run_command(const char* name, const std::string& key, Command arguments) {
  arguments.insert(arguments.begin(), name);
  return run({"local _, name = ...; return {redis.call(name, KEYS[2], select(3, ...)) or nil}",
              {key},
              std::move(arguments)});
}

Status Session::connect_and_check() {
  if (!connection_ || connection_->has_ended()) {
    connection_.reset();
    if (!may_connect_) return Error{ErrorCode::store_unavailable, "Redis has just changed; retry"};
    Connection opened = TRY(Connection::open(url_));
    connection_ = std::move(opened);
    ++connections_;
    next_check_ = long_ago;
    digests_.clear();
  }
  if (Clock::now() < next_check_) return {};
  const Server server = TRY(inspect(*connection_, url_, use_));
  for (const Finding& finding : server.findings) {
    if (finding.level != Finding::Level::failure) continue;
    connection_.reset();  // The host name may resolve to another server next time.
    return Error{server.is_primary ? ErrorCode::unsafe_store : ErrorCode::not_primary,
                 "cannot use {}: {}", describe(url_), finding.text};
  }
  server_ = server;
  next_check_ = Clock::now() + check_interval;
  return {};
}

Command Session::command_for(const Call& call, bool by_digest) {
  std::string& digest = digests_[call.script.data()];
  if (digest.empty()) {
    if (const auto loaded = connection_->run({"SCRIPT", "LOAD", whole_script(call.script)}))
      digest = loaded->at(0);
  }
  Command command =
      by_digest ? Command{"EVALSHA", digest} : Command{"EVAL", whole_script(call.script)};
  command.insert(command.end(), {std::to_string(call.keys.size() + 1), url_.prefix + "history"});
  command.insert(command.end(), call.keys.begin(), call.keys.end());
  command.insert(command.end(), {server_.run_id, server_.syncs_every_write ? "1" : "0",
                                 server_.is_promoted ? "1" : "0", std::to_string(seen_.since),
                                 std::to_string(seen_.tick), std::to_string(unix_us())});
  command.insert(command.end(), call.arguments.begin(), call.arguments.end());
  return command;
}

// Removes the history that lua/history.lua puts at the start of every reply, and records it.
Result<Reply> Session::unwrap(Result<Reply> reply) {
  if (!reply) return in_our_words(reply.error());
  // A call that was sent again ran after later calls, so replies may not be in the order of ticks.
  const LastSeenHistory now{std::stoll(reply->at(0)), std::stoll(reply->at(1))};
  if (now.since != seen_.since || now.tick > seen_.tick) seen_ = now;
  reply->erase(reply->begin(), reply->begin() + 2);
  return reply;
}

// Turns an error reply from Redis into one of leafd's errors. Other errors pass through.
Error Session::in_our_words(const Error& error) const {
  if (error.code != ErrorCode::bad_request) return error;
  const std::string_view kind = cut(error.detail, ' ').first;
  ErrorCode code = kind == "FORMAT" ? ErrorCode::unknown_format : ErrorCode::store_unavailable;
  if (kind == "CLOCK") code = ErrorCode::clock_behind;
  if (kind == "NOAUTH" || kind == "NOPERM") code = ErrorCode::access_denied;
  return {code, fmt::format("{} said {}", describe(url_), in_quotes(error.detail))};
}

}  // namespace leafd::redis
