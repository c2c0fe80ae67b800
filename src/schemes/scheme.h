#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/error.h"
#include "base/range.h"

namespace leafd {

// What the dashboard, the metrics and /readyz report about a scheme.
struct SchemeStatus {
  struct Lease {
    std::optional<std::int64_t> worker;
    Duration left{};
    std::int64_t clock_offset_ms = 0;
  };

  bool is_shown = false;  // Whether the dashboard lists it. Most schemes appear once they are used.
  std::int64_t issued = 0;
  Status health{};               // If it could not issue an ID now, this says why.
  std::optional<Lease> lease{};  // Only for the schemes that lease a worker id.
};

// How much is left of a counter that has an end.
struct Supply {
  static constexpr double notice_seconds = 30 * 86'400;

  std::int64_t left = 0;
  std::int64_t total = 0;
  std::optional<double> seconds_left{};  // At the present rate, if that leads to the end.
  std::string_view remedy{};             // What to do before then.

  bool is_low() const {
    return left <= total / 10 || seconds_left.value_or(notice_seconds) < notice_seconds;
  }
};

// What the dashboard and the metrics report about one name of a scheme.
struct CounterStatus {
  Status access{};  // It fails if the node knows that it would refuse the next request.
  std::int64_t issued = 0;
  std::optional<Supply> supply{};
};

// Appends an ID to a reply, for a scheme whose IDs are text.
using IdWriter = std::function<void(std::int64_t id, std::string& reply)>;

// How long a caller may hold IDs that it has just drawn, if the scheme sets a limit.
using KeepTime = std::optional<std::chrono::seconds>;

// A request for IDs that may have to wait. Its views are valid only during the call that gets it.
struct Draw {
  std::string_view key;
  std::int64_t count = 1;
  std::string_view query{};  // The request's query string, for a scheme's own parameters.
  // A scheme whose text depends on the request, or can change, sets this before it completes the
  // draw. It then takes the place of writer_for().
  std::shared_ptr<IdWriter> writer{};
};

// The answer to a command, which is a request for anything other than IDs.
struct Receipt {
  std::string body;
  // If set, this is called when the caller turns out to have hung up. It takes back what the
  // command did, and returns the error to send in place of `body`.
  std::function<Error()> undo{};
  std::string_view content_type = "application/json";
};
// Starts a command whose arguments have been checked. It returns a function that ends the command's
// wait early, if it is waiting.
using Command = std::function<std::function<void()>(Completion<Receipt>)>;

// One kind of ID, as the routes see it: /api/<scheme>/<verb>/<key>. The verb `get` draws IDs, and
// any other verb is a command. A scheme overrides status() and whatever else it has a use for.
//
// The node owns its schemes. The network threads call them concurrently, so every function must be
// thread-safe, and none may block. A scheme is destroyed only when no request waits for it.
class Scheme {
 public:
  virtual ~Scheme() = default;

  // It must take constant time.
  virtual SchemeStatus status() const = 0;

  // These two are for a scheme that keeps a counter for each name. The first returns the names to
  // show, and may take milliseconds. The second returns nothing for a name that callers invented.
  virtual std::vector<std::string> counter_names() const { return {}; }
  virtual std::optional<CounterStatus> counter(std::string_view /*name*/) const { return {}; }

  // Returns the IDs if they are at hand. Otherwise the route calls draw(), which may make the
  // request wait, or say why it fails.
  virtual std::optional<Ids> try_draw(std::string_view /*key*/, std::int64_t /*count*/) {
    return {};
  }
  virtual void draw(const Draw& request, const Completion<Ids>& done) {
    const Status known = check_key(request.key);
    done(known ? Error{ErrorCode::exhausted, "there are no IDs left"} : known.error());
  }

  // Fails if a request for this key is sure to be refused. This is the answer to HEAD.
  virtual Status check_key(std::string_view /*key*/) const { return {}; }

  virtual KeepTime keep_time(std::string_view /*key*/) { return {}; }

  // IDs are written as decimal numbers, unless this returns a writer.
  virtual IdWriter writer_for(std::string_view /*key*/) { return {}; }

  // `query` is the request's query string.
  virtual Result<Command> parse_command(std::string_view /*verb*/, const std::string& /*key*/,
                                        std::string_view /*query*/) {
    return Error{ErrorCode::not_found, "there is no such route"};
  }

  // Called at start-up on the scheme whose health decides whether the node is ready. A scheme that
  // normally starts its work at the first request must start it now.
  virtual void warm_up() {}
};

}  // namespace leafd
