#include "http/client.h"

#include <fmt/core.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

#include "base/asio.h"
#include "base/host_port.h"
#include "base/text.h"

namespace leafd::http {

Result<Fetched> fetch(std::string_view base_url, std::string_view route, const std::string& token,
                      Duration timeout) {
  constexpr std::string_view scheme = "http://";
  if (base_url.starts_with(scheme)) base_url.remove_prefix(scheme.size());
  if (base_url.ends_with('/')) base_url.remove_suffix(1);
  const auto [authority, path] = cut(base_url, '/');
  const std::optional<HostPort> address = parse_host_port(authority, 80);
  // The text is not repeated, since it may hold a password.
  if (!address || base_url.find('@') != base_url.npos)
    return Error{ErrorCode::misconfigured, "a node's URL must have the form http://HOST:PORT"};

  const std::string request = fmt::format(
      "GET {}{}{} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n{}\r\n", path.empty() ? "" : "/",
      path, route, authority, token.empty() ? "" : "Authorization: Bearer " + token + "\r\n");
  boost::beast::flat_buffer input;
  boost::beast::http::response_parser<boost::beast::http::string_body> reply;
  reply.body_limit(std::uint64_t{1} << 30);
  asio::io_context io;
  Socket socket(io);
  IoError error;
  const auto endpoints =
      Tcp::resolver(io).resolve(address->host, std::to_string(address->port), error);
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
    return Error{ErrorCode::store_unavailable,
                 fmt::format("{} does not answer: {}", to_string(*address), error.message())};
  }
  return Fetched{static_cast<int>(reply.get().result_int()), std::move(reply.get().body())};
}

}  // namespace leafd::http
