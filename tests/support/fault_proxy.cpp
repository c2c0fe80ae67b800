#include "support/fault_proxy.h"

namespace leafd::test {

FaultProxy::FaultProxy(std::uint16_t server_port) : server_port_(server_port) {}

FaultProxy::~FaultProxy() {
  listener_->cut();
  acceptor_.join();
  cut_connections();
  freeze(false);
  links_.clear();
}

void FaultProxy::delay(Duration delay) {
  const std::lock_guard lock(mutex_);
  delay_ = delay;
}

void FaultProxy::freeze(bool frozen) {
  const std::lock_guard lock(mutex_);
  frozen_ = frozen;
  thawed_.notify_all();
}

void FaultProxy::cut_connections() {
  const std::lock_guard lock(mutex_);
  for (const Link& link : links_) {
    link.client->cut();
    link.server->cut();
  }
}

void FaultProxy::block_requests(const std::string& text) {
  const std::lock_guard lock(mutex_);
  blocked_ = text;
}

void FaultProxy::lose_next_reply(const std::string& text) {
  const std::lock_guard lock(mutex_);
  loses_reply_ = text;
}

void FaultProxy::rewrite_requests(std::function<std::string(std::string)> rewrite) {
  const std::lock_guard lock(mutex_);
  rewrite_request_ = std::move(rewrite);
}

void FaultProxy::rewrite_replies(std::function<std::string(const std::string&)> rewrite,
                                 After after) {
  const std::lock_guard lock(mutex_);
  rewrite_ = std::move(rewrite);
  after_rewrite_ = after;
}

int FaultProxy::count(const std::string& text) const {
  const std::lock_guard lock(mutex_);
  int count = 0;
  for (std::size_t at = sent_.find(text); at != sent_.npos; at = sent_.find(text, at + 1)) ++count;
  return count;
}

void FaultProxy::accept_links() {
  while (std::unique_ptr<Wire> client = listener_->accept()) {
    const std::lock_guard lock(mutex_);
    links_.remove_if([](const Link& old) { return old.ended_directions == 2; });
    Link& link = links_.emplace_back();
    link.client = std::move(client);
    link.server = Wire::connect(server_port_);
    link.requests = std::jthread([this, &link] { forward(link, true); });
    link.replies = std::jthread([this, &link] { forward(link, false); });
  }
}

void FaultProxy::forward(Link& link, bool is_request) {
  const Wire& from = is_request ? *link.client : *link.server;
  const Wire& to = is_request ? *link.server : *link.client;
  std::string bytes = from.receive();
  while (!bytes.empty() && lets_through(link, is_request, bytes) &&
         (is_request ? to.send(bytes) : send_reply(to, bytes))) {
    bytes = from.receive();
  }
  from.cut();
  to.cut();
  const std::lock_guard lock(mutex_);
  ++link.ended_directions;
}

// Returns false if the connection is to end.
bool FaultProxy::send_reply(const Wire& client, const std::string& bytes) const {
  std::unique_lock lock(mutex_);
  const std::string reply = rewrite_ ? rewrite_(bytes) : bytes;
  const bool stays = !rewrite_ || after_rewrite_ == After::stay;
  lock.unlock();
  return client.send(reply) && stays;
}

bool FaultProxy::lets_through(Link& link, bool is_request, std::string& bytes) {
  const auto holds = [&](const std::string& text) {
    return !text.empty() && bytes.find(text) != std::string::npos;
  };
  std::unique_lock lock(mutex_);
  if (is_request) sent_ += bytes;
  if (is_request && rewrite_request_) bytes = rewrite_request_(bytes);
  thawed_.wait(lock, [&] { return !frozen_; });
  if (!is_request) return !link.loses_reply;
  if (holds(blocked_)) return false;
  if (holds(loses_reply_)) {
    link.loses_reply = true;
    loses_reply_.clear();
  }
  // Requests and not replies, which come in several parts that would each be delayed.
  const Duration delay = delay_;
  lock.unlock();
  std::this_thread::sleep_for(delay);
  return true;
}

}  // namespace leafd::test
