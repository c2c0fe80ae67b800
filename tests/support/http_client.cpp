#include "support/http_client.h"

#include <sstream>

#include "base/text.h"

namespace leafd::test {

IdList Response::ids() const {
  if (status != 200) throw std::runtime_error("no IDs, but " + std::to_string(status) + " " + body);
  IdList ids;
  for (std::string_view rest = body; !rest.empty(); rest = cut(rest, '\n').second) {
    ids.push_back(must(parse_integer(cut(rest, '\n').first)));
  }
  return ids;
}

std::string Response::problem() const {
  const std::string key = R"("code":")";
  const std::size_t at = body.find(key);
  const std::string rest = at == std::string::npos ? body : body.substr(at + key.size());
  return std::to_string(status) + " " + rest.substr(0, rest.find('"'));
}

void HttpClient::ask(const std::string& target, const std::string& method) const {
  wire_->send(method + " " + target + " HTTP/1.1\r\nHost: test\r\n" + headers_ + "\r\n");
}

Response HttpClient::read() {
  while (unread_.find("\r\n\r\n") == std::string::npos) {
    if (!receive_more()) return {};
  }
  const std::size_t head_size = unread_.find("\r\n\r\n") + 4;
  std::istringstream head(unread_.substr(0, head_size));
  Response response;
  std::string line;
  head >> line >> response.status;
  std::getline(head, line);
  while (std::getline(head, line) && line != "\r") {
    response.headers[std::string(cut(line, ':').first)] = trim(cut(line, ':').second);
  }

  const auto length = response.headers.find("Content-Length");
  const std::size_t body_size = length == response.headers.end() ? 0 : std::stoul(length->second);
  while (unread_.size() < head_size + body_size) {
    if (!receive_more()) return {};
  }
  response.body = unread_.substr(head_size, body_size);
  unread_.erase(0, head_size + body_size);
  return response;
}

Response HttpClient::get(const std::string& target, const std::string& method) {
  ask(target, method);
  return read();
}

bool HttpClient::receive_more() {
  const std::string more = wire_->receive();
  unread_ += more;
  return !more.empty();
}

std::vector<HttpClient> ask_at_once(std::uint16_t port, int callers, const std::string& target) {
  std::vector<HttpClient> clients;
  clients.reserve(callers);
  for (int i = 0; i < callers; ++i) clients.emplace_back(port);
  for (const HttpClient& client : clients) client.ask(target);
  return clients;
}

}  // namespace leafd::test
