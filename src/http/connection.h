#pragma once

#include <string>

#include "base/asio.h"
#include "base/clock.h"
#include "http/request_reader.h"

namespace leafd::http {

class Loop;

// One client's connection. Its Loop owns it, and only that loop's thread may call it, except for
// resume(). The connection has the loop destroy it once its socket is closed and nothing refers to
// it any more: neither a pending socket operation (there is at most one), nor a handler that still
// has to reply.
class Connection final : public Exchange {
 public:
  Connection(Socket socket, Loop& loop) : socket_(std::move(socket)), loop_(loop) {}

  // Either of these may destroy the connection before it returns. turn_away() answers 503, for a
  // client over the connection limit.
  void start();
  void turn_away();

  // The loop calls this at every tick. It never destroys the connection. If it closes the socket,
  // the handler of the cancelled operation does that later.
  void check_deadline();

  void reply(const Reply& reply) override;
  void resume(std::function<void()> finish) override;
  void when_room(std::function<void()> finish) override;
  bool is_short_of_room() const override;
  void on_interruption(std::function<void()> end_wait) override {
    on_interruption_ = std::move(end_wait);
  }
  bool has_hung_up() override;

 private:
  enum class Awaiting { nothing, request, rest_of_request, room_to_send, hangup };

  void advance();
  bool answer_requests();
  void refuse(const Refusal& refusal);
  void send();
  void await_room();
  void await_bytes();
  bool is_overdue() const;
  void note_progress();
  void drop();
  void note_stalled(std::size_t bytes);

  Socket socket_;
  Loop& loop_;
  RequestReader reader_;
  ReplyStyle style_;
  std::string output_;
  std::size_t stalled_bytes_ = 0;  // Its share of the loop's budget for unsent output.
  int untaken_bytes_ = 0;          // Bytes in the kernel's send queue at the last note_progress().

  std::function<void()> on_interruption_;
  Awaiting awaiting_ = Awaiting::nothing;
  Time awaiting_since_;
  bool socket_busy_ = false;  // An asynchronous read or wait is pending.
  bool owes_reply_ = false;   // The handler has a request that it has not replied to yet.
  bool closing_ = false;      // The last reply has been added to the output.
};

}  // namespace leafd::http
