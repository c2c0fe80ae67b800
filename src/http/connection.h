#pragma once

#include <optional>
#include <string>

#include "base/asio.h"
#include "base/clock.h"
#include "http/request_reader.h"
#include "http/tls.h"

namespace leafd::http {

class Loop;

// One client's connection. Its Loop owns it, and only that loop's thread may call it, except for
// resume(). The connection has the loop destroy it once its socket is closed and nothing refers to
// it any more: neither a scheduled call of advance(), nor a handler that still has to reply.
class Connection final : public Exchange {
 public:
  // Without `is_within_limit`, the client is over the connection limit, and only gets a 503.
  Connection(asio::io_context& io, bool is_within_limit, Loop& loop)
      : socket_(io), loop_(loop), is_within_limit_(is_within_limit) {}

  // Takes over an accepted socket. It may destroy the connection before it returns.
  void start(Tcp protocol, int socket);

  // The loop calls this at every tick. It never destroys the connection itself. If it closes the
  // socket, it posts an advance(), which does.
  void check_deadline();

  void reply(const Reply& reply) override;
  void resume(std::function<void()> finish) override;
  void when_within_budget(std::function<void()> finish) override;
  bool is_over_budget() const override;
  void on_interruption(std::function<void()> end_wait) override {
    on_interruption_ = std::move(end_wait);
  }
  bool has_hung_up() override;

 private:
  enum class Awaiting { nothing, request, rest_of_request, writable_socket, hangup };

  bool is_open() const { return socket_.is_open(); }
  void advance();
  void schedule_advance();
  bool answer_requests();
  void refuse(const Refusal& refusal);
  void send();
  void encrypt_replies();
  void receive(std::span<char> bytes);
  void await_writable();
  void await_bytes();
  bool is_overdue() const;
  void note_progress();
  void drop();
  void note_stalled(std::size_t bytes);

  Socket socket_;
  std::optional<TlsSession> tls_;  // Empty for plain HTTP.
  Loop& loop_;
  const bool is_within_limit_;
  RequestReader reader_;
  ReplyStyle style_;
  std::string output_;
  std::size_t encrypted_bytes_ = 0;  // With TLS, the output after these is still plain text.
  std::size_t stalled_bytes_ = 0;    // Its share of the loop's budget for unsent output.
  int untaken_bytes_ = 0;  // Bytes in the kernel's send queue at the last note_progress().

  std::function<void()> on_interruption_;
  Awaiting awaiting_ = Awaiting::nothing;
  Time started_at_;
  Time awaiting_since_;
  bool is_scheduled_ = false;  // A read, a wait or a job is pending, which will call advance().
  bool owes_reply_ = false;    // The handler has a request that it has not replied to yet.
  bool closing_ = false;       // The last reply has been added to the output.
};

}  // namespace leafd::http
