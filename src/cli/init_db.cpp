#include "cli/commands.h"

#include "node/review.h"

namespace leafd::cli {
namespace {

// Gives a store its first origin and its tags their stamps, so that the next backup has them even
// if no node runs before it.
Status start_records(Node& node, const GuardedBackend& guarded) {
  OpenStore store = TRY(open_store(node, guarded, /*may_create=*/false));
  if (!store.records) return {};
  const Review review = TRY(review_store(store, {}));
  if (review.origin().revision == 1) TRY(store.records->write_origin(review.origin()));
  guard::Stamps stamps;
  for (const TagRow& row : review.rows) {
    if (row.max_id > row.stamp.highest)
      stamps[row.name] = {.highest = row.max_id, .generation = row.stamp.generation};
  }
  return store.records->write_stamps(guard::Kind::tag, stamps);
}

}  // namespace

Status init_db(Node& node) {
  std::vector<BackendPointer> backends = node.counter_backends();
  // A shared `db` holds the worker ids, wherever the counters are.
  const bool is_listed = std::ranges::count(backends, node.db()) > 0;
  if (!is_listed && (backends.empty() || !node.db()->is_local())) backends.push_back(node.db());

  for (const BackendPointer& backend : backends) fmt::print("{}\n", TRY(backend->create_tables()));

  // Nodes can do this themselves, so the command succeeds for a user who may only create tables.
  for (const GuardedBackend& guarded : node.guarded()) {
    if (std::ranges::count(backends, guarded.backend) == 0) continue;
    if (const Status started = start_records(node, guarded); !started) {
      fmt::print(stderr, "Warning: could not stamp the tags, so the nodes will try to: {}\n",
                 started.error().detail);
    }
  }
  return {};
}

}  // namespace leafd::cli
