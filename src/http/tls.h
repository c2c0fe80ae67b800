#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "base/error.h"
#include "base/replaceable.h"

struct ssl_st;

namespace leafd::http {

// Paths of PEM files. A server needs the first two, and a client needs none.
struct TlsFiles {
  std::string certificate{};  // Its own, followed by any intermediate ones.
  std::string key{};
  // The authorities that may sign the other side's certificate. With none, a server asks for no
  // certificate, and a client trusts the system's authorities.
  std::string authorities{};
};

// The certificates and options that the connections of one side share. It is thread-safe.
class TlsContext {
 public:
  enum class Side { server, client };

  // A failure is a bad_setting that names the file and the cause.
  static Result<std::shared_ptr<TlsContext>> load(Side side, const TlsFiles& files);
  virtual ~TlsContext() = default;

  // When the first of its own certificates expires, in Unix seconds.
  virtual std::int64_t expiry() const = 0;
};
using TlsPointer = std::shared_ptr<TlsContext>;

// A server's present context, which is null for plain HTTP. One thread may replace it at a reload,
// while others use it.
class CurrentTls {
 public:
  TlsPointer get() const { return context_.get(); }
  // Each request asks this, so it takes no lock.
  bool is(const TlsPointer& context) const { return address_ == context.get(); }
  void replace(const TlsPointer& context) {
    context_.replace(context);
    address_ = context.get();
  }

 private:
  Replaceable<TlsPointer> context_;
  std::atomic<const TlsContext*> address_ = nullptr;
};

// The TLS of one connection. It only converts bytes, and leaves the socket to its owner, so plain
// and encrypted connections share all their I/O, limits and deadlines. It is not thread-safe.
//
// Each function appends to `outgoing` whatever must now be sent to the peer.
class TlsSession {
 public:
  enum class State {
    handshaking,
    open,
    ended,          // The peer has closed the session, or it has failed.
    peer_is_plain,  // The peer has sent an HTTP request in place of a handshake.
  };

  // A client passes the `host` that the server's certificate must name.
  explicit TlsSession(TlsContext& context, const std::string& host = "");

  // Takes bytes from the peer, and appends their text to `plain`. A client starts its handshake by
  // calling this with no bytes.
  void decrypt(std::string_view incoming, std::string& plain, std::string& outgoing);
  // These two do nothing until the handshake is complete.
  void encrypt(std::string_view plain, std::string& outgoing);
  void close(std::string& outgoing);

  // A server asks this at each request, because a connection may outlast its caller's certificate,
  // or the authority that a reload removes.
  bool is_caller_trusted(const CurrentTls& current);

  State state() const { return state_; }
  // Whether the handshake or a record is incomplete.
  bool is_mid_message() const;
  // Why the session has ended.
  std::string failure() const;

 private:
  const std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;  // It keeps its context alive.
  State state_ = State::handshaking;
  const char* failure_ = nullptr;  // A static text, if the cause has a name.
  TlsPointer admitted_by_;
  std::int64_t caller_expiry_ = 0;
};

}  // namespace leafd::http
