#pragma once

#include <string>

#include "base/asio.h"
#include "base/clock.h"
#include "http/request_reader.h"

namespace leafd::http {

class Loop;

// One client. Its loop owns it, and it asks to be removed once nothing refers to it any more:
// neither a socket operation, of which there is at most one, nor a handler that owes a reply.
class Connection final : public Exchange {
 public:
  Connection(Socket socket, Loop& loop) : socket_(std::move(socket)), loop_(loop) {}

  // Either may end the connection's life.
  void start();
  void turn_away();

  // This never does; the cancelled operation sees to that later.
  void check_deadline();

  void reply(const Reply& reply) override;
  void resume(std::function<void()> finish) override;
  void when_room(std::function<void()> finish) override;
  bool is_short_of_room() const override;
  void on_interruption(std::function<void()> hurry) override { hurry_ = std::move(hurry); }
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
  std::size_t stalled_bytes_ = 0;  // Our share of the loop's budget.
  int untaken_bytes_ = 0;          // In the kernel's send queue, as of the last note_progress().

  std::function<void()> hurry_;
  Awaiting awaiting_ = Awaiting::nothing;
  Time awaiting_since_;
  bool socket_busy_ = false;
  bool owes_reply_ = false;
  bool closing_ = false;  // The last reply has been written.
};

}  // namespace leafd::http
