#include "http/connection.h"

#include <fmt/format.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/check.h"
#include "http/loop.h"

namespace leafd::http {
namespace {

// Closing a socket that has unread bytes resets the connection, and the client may lose the last
// reply. So we shut down only our sending side, and give the client this long to hang up.
constexpr Duration linger = 1s;

}  // namespace

void Connection::start(Tcp protocol, int socket) {
  started_at_ = loop_.now();
  if (const TlsPointer context = loop_.tls().get()) tls_.emplace(*context);
  IoError error;
  socket_.assign(protocol, socket, error);
  if (error) ::close(socket);
  // If the socket is broken, the first read reports it.
  socket_.set_option(Tcp::no_delay(true), error);
  socket_.non_blocking(true, error);
  advance();
}

// Does all the work that is possible without waiting, and then starts the next wait. The replies to
// all requests from one read are sent in one write. It may destroy the connection.
void Connection::advance() {
  if (is_scheduled_) return note_stalled(output_.capacity());
  const bool has_more = is_open() && answer_requests();
  send();
  if (!is_open()) {
    if (!owes_reply_) loop_.remove(*this);
  } else if (!output_.empty() || has_more) {
    await_writable();
  } else if (owes_reply_) {
    awaiting_ = Awaiting::nothing;
  } else {
    await_bytes();
  }
}

// Other connections get their turn first.
void Connection::schedule_advance() {
  if (std::exchange(is_scheduled_, true)) return;
  loop_.post([this] {
    is_scheduled_ = false;
    advance();
  });
}

// Returns true if it stopped only because the output is full, so more requests may be buffered.
bool Connection::answer_requests() {
  if (tls_ && tls_->state() == TlsSession::State::handshaking) return false;
  if (!is_within_limit_ && !closing_)
    refuse({503, "this node has too many connections; retry, or raise http.max_connections"});
  while (!owes_reply_ && !closing_) {
    if (output_.size() >= max_unsent_bytes) return true;
    switch (reader_.next()) {
      case RequestReader::Outcome::needs_bytes:
        closing_ = tls_ && tls_->state() == TlsSession::State::ended;
        return false;
      case RequestReader::Outcome::needs_continue:
        output_ += "HTTP/1.1 100 Continue\r\n\r\n";
        break;
      case RequestReader::Outcome::refusal:
        refuse(reader_.refusal());
        break;
      case RequestReader::Outcome::request:
        // There is no reply, as if the connection had been idle for too long. A caller then
        // connects anew, which succeeds with a renewed certificate, and otherwise names the cause.
        closing_ = tls_ && !tls_->is_caller_trusted(loop_.tls());
        if (closing_) break;
        awaiting_ = Awaiting::nothing;
        style_ = reader_.style();
        owes_reply_ = true;
        loop_.handler().handle(reader_.request(), *this);
        break;
    }
  }
  return false;
}

void Connection::refuse(const Refusal& refusal) {
  style_ = reader_.style();
  style_.keep_alive = false;
  owes_reply_ = true;
  loop_.handler().refuse(refusal.status, refusal.detail, *this);
}

void Connection::reply(const Reply& reply) {
  check(std::exchange(owes_reply_, false), "a request gets one reply");
  on_interruption_ = nullptr;
  // A young connection stays, so that a caller who has no other node need not connect for each ID.
  if (loop_.is_draining() || (loop_.is_shedding() && loop_.now() - started_at_ > 1s))
    style_.keep_alive = false;
  closing_ = !style_.keep_alive;
  loop_.note_reply(reply.status);

  std::string_view first_lines = loop_.ok_lines();
  if (reply.status != 200) {
    output_ += fmt::format("HTTP/1.1 {} {}", reply.status, reason_phrase(reply.status));
    first_lines.remove_prefix(first_lines.find('\r'));
  }
  output_.append(first_lines).append(reply.headers);
  if (!style_.keep_alive) output_ += "Connection: close\r\n";
  if (style_.keep_alive && style_.is_http_1_0) output_ += "Connection: keep-alive\r\n";
  if (style_.without_body) {
    output_ += "\r\n";
    return;
  }
  const fmt::format_int length(reply.body.size());
  output_.append("Content-Length: ").append(length.data(), length.size()).append("\r\n\r\n");
  output_ += reply.body;
}

void Connection::resume(std::function<void()> finish) {
  loop_.post([this, finish = std::move(finish)] {
    finish();
    advance();
  });
}

void Connection::when_within_budget(std::function<void()> finish) {
  if (!loop_.is_over_budget()) return finish();
  loop_.defer([this, finish = std::move(finish)](bool is_in_time) {
    is_in_time ? finish() : refuse({503, "too many large replies are under way; retry"});
    advance();
  });
}

bool Connection::is_over_budget() const {
  return loop_.is_over_budget();
}

// No read is pending while a reply is owed, so this asks the kernel.
bool Connection::has_hung_up() {
  pollfd hangup{.fd = socket_.native_handle(), .events = POLLRDHUP, .revents = 0};
  return !is_open() || ::poll(&hangup, 1, 0) > 0;
}

void Connection::send() {
  if (tls_ && is_open()) encrypt_replies();
  if (output_.empty()) return;
  IoError error;
  const std::size_t sent = socket_.write_some(asio::buffer(output_), error);
  if (error && error != asio::error::would_block) return drop();
  if (sent > 0 && awaiting_ == Awaiting::writable_socket) awaiting_ = Awaiting::nothing;
  output_.erase(0, sent);
  encrypted_bytes_ = output_.size();
  if (!output_.empty()) return;
  note_stalled(0);
  if (output_.capacity() > max_unsent_bytes) output_.shrink_to_fit();
}

void Connection::encrypt_replies() {
  if (output_.size() > encrypted_bytes_) {
    const std::string plain = output_.substr(encrypted_bytes_);
    output_.resize(encrypted_bytes_);
    tls_->encrypt(plain, output_);
  }
  if (closing_) tls_->close(output_);
  encrypted_bytes_ = output_.size();
}

// `bytes` have been read into the reader's space, which happens only while the output is empty.
void Connection::receive(std::span<char> bytes) {
  if (!tls_) return reader_.commit(bytes.size());
  thread_local std::string plain;
  plain.clear();
  tls_->decrypt({bytes.data(), bytes.size()}, plain, output_);
  encrypted_bytes_ = output_.size();
  for (std::string_view rest = plain; !rest.empty();) {
    const std::span<char> space = reader_.space();
    const std::size_t copied = rest.copy(space.data(), space.size());
    reader_.commit(copied);
    rest.remove_prefix(copied);
  }
  if (tls_->state() != TlsSession::State::peer_is_plain) return;
  tls_.reset();
  refuse({400, "this port speaks HTTPS; use an https:// URL"});
}

void Connection::await_writable() {
  if (std::exchange(awaiting_, Awaiting::writable_socket) != Awaiting::writable_socket) {
    awaiting_since_ = loop_.now();
  }
  if (output_.empty()) return schedule_advance();
  note_stalled(output_.capacity());
  is_scheduled_ = true;
  socket_.async_wait(Socket::wait_write, [this](const IoError& /*error*/) {
    is_scheduled_ = false;
    advance();
  });
}

void Connection::await_bytes() {
  const bool is_mid_message = reader_.is_mid_request() || (tls_ && tls_->is_mid_message());
  Awaiting next = is_mid_message ? Awaiting::rest_of_request : Awaiting::request;
  if (closing_) next = Awaiting::hangup;
  // The timeout restarts only when the state changes, so a client cannot extend it by sending a
  // request byte by byte.
  if (std::exchange(awaiting_, next) != next) {
    awaiting_since_ = loop_.now();
    if (closing_) ::shutdown(socket_.native_handle(), SHUT_WR);
  }
  is_scheduled_ = true;
  const std::span<char> space = reader_.space();
  const auto on_read = [this, space](const IoError& error, std::size_t bytes) {
    is_scheduled_ = false;
    if (error) drop();
    if (is_open() && !closing_) receive(space.first(bytes));
    advance();
  };
  socket_.async_read_some(asio::buffer(space.data(), space.size()), on_read);
}

void Connection::check_deadline() {
  if (on_interruption_ && (loop_.is_draining() || has_hung_up()))
    std::exchange(on_interruption_, nullptr)();
  if (awaiting_ == Awaiting::nothing) return;  // The handler keeps its own deadlines.
  // note_progress() costs a system call, so it is skipped for clients that keep up. It is also
  // skipped during a drain, so that a slow client cannot prolong that.
  if (awaiting_ != Awaiting::rest_of_request && !loop_.is_draining() &&
      (awaiting_ == Awaiting::writable_socket || untaken_bytes_ > 0 || is_overdue())) {
    note_progress();
  }

  if (is_overdue()) {
    if (awaiting_ == Awaiting::rest_of_request && is_open()) {
      refuse({408, "the request took too long to arrive"});
      send();
    }
    drop();
  } else if (awaiting_ != Awaiting::writable_socket &&
             loop_.has_drained(awaiting_ == Awaiting::request ? Duration(0) : linger)) {
    drop();
  } else if (awaiting_ == Awaiting::request && loop_.now() - awaiting_since_ > linger) {
    output_.shrink_to_fit();
  }
  if (!is_open()) schedule_advance();
}

bool Connection::is_overdue() const {
  Duration patience = loop_.limits().transfer;
  if (awaiting_ == Awaiting::request) patience = loop_.limits().idle;
  if ((awaiting_ == Awaiting::hangup && untaken_bytes_ == 0) || !is_within_limit_)
    patience = linger;
  if (awaiting_ == Awaiting::writable_socket && (loop_.is_over_budget() || loop_.is_draining())) {
    patience = linger;
  }
  // Both times are those of a tick. Adding half a tick keeps the timeout from firing early.
  return loop_.now() - awaiting_since_ > patience + Loop::tick_interval / 2;
}

// Restarts the timeout if the client has received any bytes. The kernel queues megabytes, and
// reports the socket as writable only once a third of them has gone, so our writes alone do not
// show a slow client's progress.
void Connection::note_progress() {
  int untaken = 0;
  if (::ioctl(socket_.native_handle(), SIOCOUTQ, &untaken) != 0) return;
  if (std::exchange(untaken_bytes_, untaken) != untaken) awaiting_since_ = loop_.now();
}

void Connection::drop() {
  IoError ignored;
  socket_.close(ignored);
  output_.clear();
  output_.shrink_to_fit();
  encrypted_bytes_ = 0;
  note_stalled(0);
}

void Connection::note_stalled(std::size_t bytes) {
  loop_.note_stalled(std::exchange(stalled_bytes_, bytes), bytes);
}

}  // namespace leafd::http
