#pragma once

#include <memory>
#include <span>

#include "http/handler.h"

namespace leafd::http {

// The properties of a request that affect how its reply is written.
struct ReplyStyle {
  bool keep_alive = false;
  bool is_http_1_0 = false;
  bool without_body = false;
};

// The status and explanation for a request that the server itself rejects.
struct Refusal {
  int status = 0;
  std::string_view detail;
};

// Parses one connection's bytes into requests, and enforces the size limits. Bodies are read and
// discarded. It does no I/O, and is the only part of the server that uses Beast's parser. Each
// Connection owns one. Not thread-safe.
class RequestReader {
 public:
  enum class Outcome { needs_bytes, needs_continue, request, refusal };

  RequestReader();
  ~RequestReader();

  // The caller reads from the socket into space(), and then passes the byte count to commit().
  std::span<char> space();
  void commit(std::size_t bytes);

  // Parses up to the end of the next request. After a refusal the rest of the stream cannot be
  // parsed, and next() must not be called again.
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
