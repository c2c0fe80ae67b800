#include "http/reply_writer.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <boost/beast/http/status.hpp>

namespace leafd::http {

std::string_view reason_phrase(int status) {
  const auto phrase = obsolete_reason(static_cast<boost::beast::http::status>(status));
  return {phrase.data(), phrase.size()};
}

void ReplyWriter::set_date(std::time_t now) {
  date_line_ = fmt::format("Date: {:%a, %d %b %Y %T} GMT\r\n", fmt::gmtime(now));
  ok_lines_ = "HTTP/1.1 200 OK\r\n" + date_line_;
}

void ReplyWriter::append(const Reply& reply, ReplyStyle style, std::string& output) const {
  if (reply.status == 200) {
    output += ok_lines_;
  } else {
    output +=
        fmt::format("HTTP/1.1 {} {}\r\n{}", reply.status, reason_phrase(reply.status), date_line_);
  }
  output += reply.headers;
  if (!style.keep_alive) output += "Connection: close\r\n";
  if (style.keep_alive && style.is_http_1_0) output += "Connection: keep-alive\r\n";
  if (style.without_body) {
    output += "\r\n";
    return;
  }
  const fmt::format_int length(reply.body.size());
  output.append("Content-Length: ").append(length.data(), length.size()).append("\r\n\r\n");
  output += reply.body;
}

}  // namespace leafd::http
