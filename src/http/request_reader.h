#pragma once

#include <memory>
#include <span>

#include "http/handler.h"

namespace leafd::http {

// How the client wants its reply.
struct ReplyStyle {
  bool keep_alive = false;
  bool is_http_1_0 = false;
  bool without_body = false;
};

struct Refusal {
  int status = 0;
  std::string_view detail;
};

// Turns one connection's bytes into requests, within the limits. Bodies are read and dropped.
// It does no I/O, and is the server's only user of Beast's parser.
class RequestReader {
 public:
  enum class Outcome { needs_bytes, needs_continue, request, refusal };

  RequestReader();
  ~RequestReader();

  // Where to receive bytes, and how many arrived there.
  std::span<char> space();
  void commit(std::size_t bytes);

  // After a refusal the stream makes no more sense, and next() must not be called again.
  Outcome next();
  bool is_mid_request() const;

  // These describe the last outcome.
  Request request() const;
  ReplyStyle style() const;
  Refusal refusal() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace leafd::http
