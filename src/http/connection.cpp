#include "http/connection.h"

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "base/check.h"
#include "http/loop.h"

namespace leafd::http {
namespace {

// Closing a socket that has unread bytes resets the connection, and the client may lose the last
// reply. So we shut down only our sending side, and give the client this long to hang up.
constexpr Duration linger = 1s;

}  // namespace

void Connection::start() {
  started_at_ = loop_.now();
  IoError ignored;  // If the socket is broken, the first read reports it.
  socket_.non_blocking(true, ignored);
  socket_.set_option(Tcp::no_delay(true), ignored);
  advance();
}

// Does all the work that is possible without waiting, and then starts the next wait. The replies to
// all requests from one read are sent in one write. It may destroy the connection.
void Connection::advance() {
  if (socket_busy_) return note_stalled(output_.capacity());
  const bool has_more = socket_.is_open() && answer_requests();
  send();
  if (!socket_.is_open()) {
    if (!owes_reply_) loop_.remove(*this);
  } else if (!output_.empty() || has_more) {
    await_room();
  } else if (owes_reply_) {
    awaiting_ = Awaiting::nothing;
  } else {
    await_bytes();
  }
}

// Returns true if it stopped only because the output is full, so more requests may be buffered.
bool Connection::answer_requests() {
  if (tls_ && tls_->state() == TlsSession::State::handshaking) return false;
  if (!has_room_ && !closing_)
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
  loop_.writer().append(reply, style_, output_);
}

void Connection::resume(std::function<void()> finish) {
  asio::post(socket_.get_executor(), [this, finish = std::move(finish)] {
    finish();
    advance();
  });
}

void Connection::when_room(std::function<void()> finish) {
  if (!loop_.is_over_budget()) return finish();
  loop_.defer([this, finish = std::move(finish)](bool has_room) {
    has_room ? finish() : refuse({503, "too many large replies are under way; retry"});
    advance();
  });
}

bool Connection::is_short_of_room() const {
  return loop_.is_over_budget();
}

bool Connection::has_hung_up() {
  pollfd hangup{.fd = socket_.native_handle(), .events = POLLRDHUP, .revents = 0};
  return !socket_.is_open() || ::poll(&hangup, 1, 0) > 0;
}

void Connection::send() {
  if (tls_ && socket_.is_open()) encrypt_replies();
  if (output_.empty()) return;
  IoError error;
  const std::size_t sent = socket_.write_some(asio::buffer(output_), error);
  if (error && error != asio::error::would_block) return drop();
  if (sent > 0 && awaiting_ == Awaiting::room_to_send) awaiting_ = Awaiting::nothing;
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

void Connection::await_room() {
  if (std::exchange(awaiting_, Awaiting::room_to_send) != Awaiting::room_to_send) {
    awaiting_since_ = loop_.now();
  }
  socket_busy_ = true;
  socket_.async_wait(Socket::wait_write, [this](const IoError& error) {
    socket_busy_ = false;
    if (error) drop();
    advance();
  });
  if (!output_.empty()) note_stalled(output_.capacity());
}

void Connection::await_bytes() {
  const bool is_mid_message = reader_.is_mid_request() || (tls_ && tls_->is_mid_message());
  Awaiting next = is_mid_message ? Awaiting::rest_of_request : Awaiting::request;
  if (closing_) next = Awaiting::hangup;
  // The timeout restarts only when the state changes, so a client cannot extend it by sending a
  // request byte by byte.
  if (std::exchange(awaiting_, next) != next) {
    awaiting_since_ = loop_.now();
    IoError ignored;
    if (closing_) socket_.shutdown(Socket::shutdown_send, ignored);
  }
  socket_busy_ = true;
  const std::span<char> space = reader_.space();
  socket_.async_read_some(asio::buffer(space.data(), space.size()),
                          [this, space](const IoError& error, std::size_t bytes) {
                            socket_busy_ = false;
                            if (error) drop();
                            if (!error && !closing_) receive(space.first(bytes));
                            advance();
                          });
}

void Connection::check_deadline() {
  if (on_interruption_ && (loop_.is_draining() || has_hung_up()))
    std::exchange(on_interruption_, nullptr)();
  if (awaiting_ == Awaiting::nothing) return;  // The handler keeps its own deadlines.
  // note_progress() costs a system call, so it is skipped for clients that keep up. It is also
  // skipped during a drain, so that a slow client cannot prolong that.
  if (awaiting_ != Awaiting::rest_of_request && !loop_.is_draining() &&
      (awaiting_ == Awaiting::room_to_send || untaken_bytes_ > 0 || is_overdue())) {
    note_progress();
  }

  if (is_overdue()) {
    if (awaiting_ == Awaiting::rest_of_request && socket_.is_open()) {
      refuse({408, "the request took too long to arrive"});
      send();
    }
    drop();
  } else if (awaiting_ != Awaiting::room_to_send &&
             loop_.has_drained(awaiting_ == Awaiting::request ? Duration(0) : linger)) {
    drop();
  } else if (awaiting_ == Awaiting::request && loop_.now() - awaiting_since_ > linger) {
    output_.shrink_to_fit();
  }
}

bool Connection::is_overdue() const {
  Duration patience = loop_.limits().transfer;
  if (awaiting_ == Awaiting::request) patience = loop_.limits().idle;
  if ((awaiting_ == Awaiting::hangup && untaken_bytes_ == 0) || !has_room_) patience = linger;
  if (awaiting_ == Awaiting::room_to_send && (loop_.is_over_budget() || loop_.is_draining())) {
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
