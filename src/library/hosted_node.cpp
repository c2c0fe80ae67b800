#include "library/hosted_node.h"

#include <sys/mman.h>

#include <csignal>
#include <future>
#include <new>

#include "leafd/allocator.h"
#include "stores/mysql/backend.h"

namespace leafd::library {
namespace {

constexpr Duration epoch_length = 1s;

// The host's threads must not talk to a store, because a broken connection would raise SIGPIPE in
// them. A Worker blocks that signal.
Status run_on_worker(const std::function<Status()>& work) {
  std::packaged_task<Status()> task(work);
  Worker worker;
  worker.post_at(long_ago, [&task] { task(); });
  worker.stop();
  return task.get_future().get();
}

void start_driver_and_restore_sigpipe() {
  struct sigaction former {};
  ::sigaction(SIGPIPE, nullptr, &former);
  mysql::start_driver();
  ::sigaction(SIGPIPE, &former, nullptr);
}

std::shared_ptr<Epoch> map_epoch() {
  void* const page =
      ::mmap(nullptr, sizeof(Epoch), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw std::bad_alloc();
  std::shared_ptr<Epoch> epoch(new (page) Epoch(forked_epoch + 1),
                               [](Epoch* mapped) { ::munmap(mapped, sizeof(Epoch)); });
  if (::madvise(page, sizeof(Epoch), MADV_WIPEONFORK) == 0) return epoch;
  throw Exception("cannot_start",
                  "this kernel lacks MADV_WIPEONFORK, so a forked child could repeat IDs; "
                  "the library needs Linux 4.14 or later");
}

}  // namespace

std::shared_ptr<HostedNode> HostedNode::start(const std::vector<Assignment>& settings) {
  static std::once_flag driver_started;
  std::call_once(driver_started, start_driver_and_restore_sigpipe);
  std::shared_ptr<HostedNode> hosted(new HostedNode(map_epoch()), stop);
  const Status opened = run_on_worker([&] { return hosted->open(settings); });
  if (opened) return hosted;
  throw Exception(opened.needs_operator() ? "bad_setting" : "cannot_start", opened.error().detail);
}

Status HostedNode::open(const std::vector<Assignment>& assignments) {
  const Settings settings = TRY(make_settings(assignments));
  start_host_log(settings.log_level);
  node_ = TRY(Node::open(settings));
  if (node_->counter_backends().empty()) return bad_setting(segments_off().detail);
  TRY(node_->claim_state_dir("give each process a state_dir of its own"));
  TRY(node_->start(/*port=*/0));
  ticker_.emplace(node_->timer(), [this] {
    ++*epoch_;
    return Clock::now() + epoch_length;
  });
  ticker_->run_by(Clock::now() + epoch_length);
  return {};
}

void HostedNode::stop(HostedNode* hosted) {
  // A child has none of the node's threads, and its connections and files are the parent's.
  if (hosted->epoch() == forked_epoch) return;
  std::ignore = run_on_worker([hosted] {
    delete hosted;
    return Status();
  });
}

void HostedNode::refuse_if_forked() const {
  if (epoch() != forked_epoch) return;
  throw Exception("forked",
                  "this allocator belongs to the parent process; make one after the fork, with a "
                  "state_dir of its own");
}

std::optional<Ids> HostedNode::try_draw(const std::string& tag, std::int64_t count) const {
  if (node_->segments().withholds("segment", tag)) throw_exception(kept_for_codes(tag));
  return node_->segments().cache().try_draw(tag, count);
}

Ids HostedNode::draw(const std::string& tag, std::int64_t count) const {
  if (std::optional<Ids> ids = try_draw(tag, count)) return std::move(*ids);
  // It is shared because the other thread may still be inside set_value() when this one wakes.
  const auto outcome = std::make_shared<std::promise<Result<Ids>>>();
  std::future<Result<Ids>> awaited = outcome->get_future();
  node_->segments().cache().draw(
      {tag, count}, [outcome](Result<Ids> ids) { outcome->set_value(std::move(ids)); });
  Result<Ids> ids = awaited.get();
  if (!ids) throw_exception(ids.error());
  return std::move(*ids);
}

void throw_exception(const Error& error) {
  throw Exception(std::string(public_name(error.code)), error.detail);
}

}  // namespace leafd::library
