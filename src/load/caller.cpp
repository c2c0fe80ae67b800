#include "load/caller.h"

#include <boost/asio/connect.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <optional>

namespace leafd::load {
namespace {

namespace beast = boost::beast;

class BeastCaller final : public Caller {
 public:
  BeastCaller(asio::io_context& io, const Tcp::resolver::results_type& endpoints,
              OnAnswer on_answer)
      : socket_(io),
        endpoint_(asio::connect(socket_, endpoints)),
        on_answer_(std::move(on_answer)) {}

  void send(std::string_view request) override {
    request_ = request;
    gave_up_ = false;
    reconnected_ = false;
    resent_ = false;
    socket_.is_open() ? write() : reconnect();
  }

  void give_up() override {
    gave_up_ = true;
    close();
  }

 private:
  void reconnect() {
    input_.clear();
    reconnected_ = true;
    socket_.async_connect(endpoint_,
                          [this](const IoError& error) { error ? fail(error) : write(); });
  }

  void write() {
    parser_.emplace();
    // A request fits the socket's empty buffer, so this does not block.
    IoError error;
    asio::write(socket_, asio::buffer(request_), error);
    if (error) return asio::post(socket_.get_executor(), [this, error] { fail(error); });
    beast::http::async_read(socket_, input_, *parser_, [this](const IoError& failure, std::size_t) {
      failure ? fail(failure) : finish();
    });
  }

  void finish() {
    const auto reply = parser_->release();
    if (!reply.keep_alive()) close();
    const unsigned status = reply.result_int();
    const std::string failure = status == 200 ? "" : "HTTP " + std::to_string(status);
    on_answer_({failure, reply.body(), reconnected_, resent_});
  }

  void fail(const IoError& error) {
    close();
    // A server may close an idle connection at any time, so the request is sent again and does not
    // count as failed. A request that the server dropped looks the same, so the summary reports how
    // many were sent again.
    if (!gave_up_ && !reconnected_ && !parser_->got_some()) {
      resent_ = true;
      return reconnect();
    }
    on_answer_({gave_up_ ? "timeout" : error.message(), {}, reconnected_, resent_});
  }

  void close() {
    IoError ignored;
    socket_.close(ignored);
  }

  Socket socket_;
  const Tcp::endpoint endpoint_;
  const OnAnswer on_answer_;
  std::string_view request_;
  beast::flat_buffer input_;
  std::optional<beast::http::response_parser<beast::http::string_body>> parser_;
  bool reconnected_ = false;
  bool resent_ = false;
  bool gave_up_ = false;
};

}  // namespace

std::unique_ptr<Caller> Caller::connect(asio::io_context& io,
                                        const Tcp::resolver::results_type& endpoints,
                                        OnAnswer on_answer) {
  return std::make_unique<BeastCaller>(io, endpoints, std::move(on_answer));
}

}  // namespace leafd::load
