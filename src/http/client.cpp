#include "http/client.h"

#include <fmt/core.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

#include "base/asio.h"
#include "base/url.h"

namespace leafd::http {

Result<Fetched> fetch(std::string_view base_url, std::string_view route, const std::string& token,
                      Duration timeout) {
  if (base_url.ends_with('/')) base_url.remove_suffix(1);
  const Url url = TRY(parse_http_url(base_url));
  const HostPort& address = url.hosts.front();
  const std::string request =
      fmt::format("GET {}{}{} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n{}\r\n",
                  url.path.empty() ? "" : "/", url.path, route, to_string(address),
                  token.empty() ? "" : "Authorization: Bearer " + token + "\r\n");

  boost::beast::flat_buffer input;
  boost::beast::http::response_parser<boost::beast::http::string_body> reply;
  reply.body_limit(std::uint64_t{1} << 30);
  asio::io_context io;
  Socket socket(io);
  IoError error;
  const auto endpoints =
      Tcp::resolver(io).resolve(address.host, std::to_string(address.port), error);
  if (!error) {
    error = asio::error::timed_out;
    asio::async_connect(socket, endpoints, [&](IoError failure, const Tcp::endpoint& /*chosen*/) {
      // The request fits the socket's empty buffer, so this does not block.
      if (!failure) asio::write(socket, asio::buffer(request), failure);
      if (failure) {
        error = failure;
        return;
      }
      boost::beast::http::async_read(socket, input, reply,
                                     [&](const IoError& outcome, std::size_t) { error = outcome; });
    });
    io.run_for(timeout);
  }
  if (error) {
    return Error{ErrorCode::store_unavailable, "{} does not answer: {}", to_string(address),
                 error.message()};
  }
  return Fetched{static_cast<int>(reply.get().result_int()), std::move(reply.get().body())};
}

}  // namespace leafd::http
