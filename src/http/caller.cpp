#include "http/caller.h"

#include <boost/asio/connect.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <optional>

#include "base/asio.h"
#include "base/file.h"
#include "base/text.h"

namespace leafd::http {
namespace {

class BeastCaller final : public Caller {
 public:
  BeastCaller(asio::io_context& io, Peer peer) : io_(io), peer_(std::move(peer)) {}

  // Returns why it could not connect, or an empty string.
  std::string open(Duration timeout, OnAnswer on_answer) {
    IoError error;
    endpoints_ =
        Tcp::resolver(io_).resolve(peer_.address.host, std::to_string(peer_.address.port), error);
    if (error) return error.message();
    std::string failure;
    on_answer_ = [&failure](const Answer& answer) { failure = answer.failure; };
    send("");
    finish_within(timeout);
    on_answer_ = std::move(on_answer);
    return failure;
  }

  // Runs the io_context until the request in progress has its answer.
  void finish_within(Duration timeout) {
    io_.run_for(timeout);
    if (!io_.stopped()) give_up();
    io_.run();
    io_.restart();
  }

  // An empty request only connects.
  void send(std::string_view request) override {
    request_ = request;
    gave_up_ = false;
    reconnected_ = false;
    resent_ = false;
    parser_.reset();
    socket_.is_open() ? proceed() : reconnect();
  }

  void give_up() override {
    gave_up_ = true;
    close();
  }

 private:
  void reconnect() {
    reconnected_ = true;
    parser_.reset();
    input_.clear();
    output_.clear();
    asio::async_connect(socket_, endpoints_, [this](const IoError& error, const Tcp::endpoint&) {
      if (error || gave_up_) return fail(error.message());
      IoError ignored;
      socket_.set_option(Tcp::no_delay(true), ignored);
      if (peer_.tls) tls_.emplace(*peer_.tls, peer_.address.host).decrypt({}, input_, output_);
      proceed();
    });
  }

  // Sends whatever is due, which is a part of the handshake or the request, and then reads.
  void proceed() {
    const bool is_open = !tls_ || tls_->state() == TlsSession::State::open;
    if (is_open && !parser_) {
      parser_.emplace();
      parser_->eager(true);
      parser_->body_limit(std::uint64_t{1} << 30);
      if (tls_) tls_->encrypt(request_, output_);
      if (!tls_) output_ = request_;
    }
    // This fits the socket's empty buffer, so it does not block. If it fails, so does the read.
    IoError ignored;
    asio::write(socket_, asio::buffer(output_), ignored);
    output_.clear();
    if (is_open && request_.empty()) return on_answer_({});
    socket_.async_read_some(
        asio::buffer(received_),
        [this](const IoError& error, std::size_t bytes) { receive(error, bytes); });
  }

  void receive(const IoError& error, std::size_t bytes) {
    if (tls_) {
      tls_->decrypt({received_.data(), bytes}, input_, output_);
    } else {
      input_.append(received_.data(), bytes);
    }
    const bool has_tls_ended = tls_ && tls_->state() == TlsSession::State::ended;
    IoError malformed;
    if (parser_ && !input_.empty()) input_.erase(0, parser_->put(asio::buffer(input_), malformed));
    // A reply without a length ends with its connection.
    if ((error == asio::error::eof || has_tls_ended) && parser_ && parser_->is_header_done())
      parser_->put_eof(malformed);

    if (parser_ && parser_->is_done()) return finish(has_tls_ended);
    if (malformed && malformed != boost::beast::http::error::need_more)
      return fail(malformed.message());
    if (has_tls_ended) return fail(tls_->failure());
    error ? fail(error.message()) : proceed();
  }

  void finish(bool has_tls_ended) {
    const auto reply = parser_->release();
    if (!reply.keep_alive() || has_tls_ended) close();
    on_answer_({static_cast<int>(reply.result_int()), {}, reply.body(), reconnected_, resent_});
  }

  void fail(const std::string& cause) {
    close();
    // A server may close an idle connection at any time, so the request is sent again and does not
    // count as failed. A request that the server dropped looks the same, so the answer tells.
    if (!gave_up_ && !reconnected_ && !parser_->got_some()) {
      resent_ = true;
      return reconnect();
    }
    on_answer_({0, gave_up_ ? "timeout" : cause, {}, reconnected_, resent_});
  }

  void close() {
    IoError ignored;
    socket_.close(ignored);
  }

  asio::io_context& io_;
  const Peer peer_;
  Tcp::resolver::results_type endpoints_;
  OnAnswer on_answer_;
  Socket socket_{io_};
  std::optional<TlsSession> tls_;

  std::string_view request_;
  std::string output_;
  std::array<char, 4096> received_{};
  std::string input_;  // Plain text that has not been parsed yet.
  // It is made when the request is sent.
  std::optional<boost::beast::http::response_parser<boost::beast::http::string_body>> parser_;
  bool reconnected_ = false;
  bool resent_ = false;
  bool gave_up_ = false;
};

Result<std::string> read_token(const std::string& file) {
  constexpr std::size_t largest_token_kib = 8;
  const std::string content = TRY(read_file(file, largest_token_kib));
  std::string token(trim(content));
  if (!token.empty() && std::ranges::all_of(token, [](unsigned char c) { return std::isgraph(c); }))
    return token;
  return bad_setting(in_quotes(file) + " must hold one token: ASCII text without spaces");
}

}  // namespace

Result<Peer> Peer::from(std::string_view url, const TlsFiles& files,
                        const std::string& token_file) {
  const Url parsed = TRY(parse_http_url(url));
  Peer peer{parsed.hosts.front(), parsed.path.empty() ? "" : "/" + parsed.path, nullptr, ""};
  if (parsed.scheme == "https") peer.tls = TRY(TlsContext::load(TlsContext::Side::client, files));
  if (!token_file.empty()) peer.token = TRY(read_token(token_file));
  return peer;
}

std::string Peer::request_end() const {
  return fmt::format(" HTTP/1.1\r\nHost: {}\r\n{}\r\n", to_string(address),
                     token.empty() ? "" : "Authorization: Bearer " + token + "\r\n");
}

Result<std::unique_ptr<Caller>> Caller::connect(asio::io_context& io, const Peer& peer,
                                                Duration timeout, OnAnswer on_answer) {
  auto caller = std::make_unique<BeastCaller>(io, peer);
  const std::string failure = caller->open(timeout, std::move(on_answer));
  if (failure.empty()) return std::unique_ptr<Caller>(std::move(caller));
  return Error{ErrorCode::store_unavailable, "cannot connect to {}: {}", to_string(peer.address),
               failure};
}

Result<Fetched> fetch(const Peer& peer, std::string_view route, Duration timeout) {
  asio::io_context io;
  Fetched fetched;
  BeastCaller caller(io, peer);
  std::string failure;
  failure = caller.open(timeout, [&](const Answer& answer) {
    fetched = {answer.status, std::string(answer.body)};
    failure = answer.failure;
  });
  const std::string request = fmt::format("GET {}{}{}", peer.path, route, peer.request_end());
  if (failure.empty()) {
    caller.send(request);
    caller.finish_within(timeout);
  }
  if (failure.empty()) return fetched;
  return Error{ErrorCode::store_unavailable, "{} does not answer: {}", to_string(peer.address),
               failure};
}

}  // namespace leafd::http
