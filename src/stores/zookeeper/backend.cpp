// The znodes under /snowflake/<name> are:
//   forever/<ip>:<port>-<worker id>        Leaf's znode. Some versions of leafd create it too.
//   forever/leafd@<ip>:<port>-<worker id>  leafd's znode, which only reserves the worker id.
//   leafd/<scheme>                         The layout.
//   leafd/<scheme>/<worker id>             The WorkerRow.
//
// Leaf takes its worker id from the znode that is named after its address, and caches it on disk.
// Whenever its start-up fails, it issues IDs with the cached worker id, without telling ZooKeeper.
// A lease therefore cannot stop Leaf from using such a worker id, and leafd must never use one for
// IDs that could equal Leaf's.
#include "stores/zookeeper/backend.h"

#include <fmt/core.h>

#include <mutex>
#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/text.h"
#include "schemes/snowflake/layout.h"
#include "stores/zookeeper/client.h"

namespace leafd::zookeeper {
namespace {

using Json = nlohmann::ordered_json;
using snowflake::Roster;
using snowflake::WorkerRow;
using Node = Client::Node;

constexpr int format_version = 1;
constexpr std::int64_t leaf_token = -1;
// Leaf reports every 3 s. Two missed reports and a margin mean that it has stopped.
constexpr std::int64_t leaf_silence_ms = 7000;

// Returns the time of Leaf's last report. It is 0 if leafd created the znode and nothing has
// updated it since.
std::int64_t timestamp_of(const Node& leaf_node) {
  return Json::parse(leaf_node.data).at("timestamp");
}

// Whether `layout` has the same bit fields as Leaf's. The epoch is ignored, because many users of
// Leaf change it.
bool has_leafs_fields(const std::string& layout) {
  return cut(layout, '@').first == cut(to_string(snowflake::leaf_layout), '@').first;
}

std::string servers_of(const Membership& membership) {
  return std::string(cut(membership.hosts, '/').first);
}

// Empty, or a path that begins with a slash.
std::string chroot_of(const Membership& membership) {
  return membership.hosts.substr(servers_of(membership).size());
}

std::string root_of(const Membership& membership) {
  return fmt::format("{}/snowflake/{}", chroot_of(membership), membership.name);
}

class ZookeeperRegistry final : public snowflake::WorkerRegistry {
 public:
  ZookeeperRegistry(Membership membership, std::string scheme)
      : membership_(std::move(membership)), scheme_(std::move(scheme)) {}

  Status enrol(const std::string& layout) override {
    // Without this lock, a node's two time-based schemes could enrol at once, and each use up a
    // worker id.
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    const Roster roster = TRY(read());
    const bool has_leaf = std::ranges::any_of(
        roster.rows, [](const auto& entry) { return entry.second.token == leaf_token; });
    std::string recorded = roster.layout;
    if (recorded.empty()) recorded = has_leaf ? to_string(snowflake::leaf_layout) : layout;
    TRY(client_.ensure(scheme_path_, recorded));
    // A node whose layout differs from the recorded one will be refused, and must not use up an id.
    if (roster.assigned || recorded != layout) return {};
    TRY(client_.ensure(forever_, ""));
    return client_.create_numbered(fmt::format("{}/{}-", forever_, own_name_), endpoint());
  }

  Result<Roster> read() override {
    row_version_.reset();
    Roster roster;
    std::int64_t address_ceiling_ms = 0;
    TRY(read_layout_and_clock(roster));
    TRY(roster.layout.empty() ? check_chroot() : Status());
    // An ensemble may hold a thousand addresses that are no longer in use, and reading each costs
    // two round trips. So other nodes' rows are read only when needed: to detect Leaf before a
    // layout is recorded, and to compare clocks when ours differs from ZooKeeper's.
    const bool needs_peers = roster.layout.empty() ||
                             std::abs(unix_ms() - roster.clock_ms) > membership_.max_skew_ms / 2;
    const std::vector<std::string> names = TRY(client_.children(forever_));
    for (const std::string& name : names) {
      const std::optional<std::int64_t> worker = parse_integer(cut(name, '-').second);
      if (!worker) continue;
      roster.next_worker = std::max(roster.next_worker, *worker + (*worker < int64_max ? 1 : 0));
      if (!needs_peers && !is_at_own_address(name)) continue;
      TRY(read_worker(name, *worker, roster));
      if (is_at_own_address(name) && roster.rows.contains(*worker))
        address_ceiling_ms = std::max(address_ceiling_ms, roster.rows[*worker].ceiling_ms);
    }
    roster.is_enrolled = roster.assigned.has_value();
    // Using the highest ceiling of the address keeps its IDs rising when its worker id changes,
    // even if the node has lost its state directory.
    if (roster.assigned) roster.rows[*roster.assigned].ceiling_ms = address_ceiling_ms;
    return roster;
  }

  Result<bool> replace(std::int64_t worker, const std::optional<WorkerRow>& /*old*/,
                       const WorkerRow& row) override {
    const Json fields{{"version", format_version},
                      {"token", row.token},
                      {"ceiling_ms", row.ceiling_ms},
                      {"expires_ms", row.expires_ms},
                      {"clock_offset_ms", row.clock_offset_ms}};
    return client_.write(row_path(worker), fields.dump(), row_version_);
  }

 private:
  // Returns the data for this node's znode under `forever_`, in Leaf's format.
  std::string endpoint() const {
    const auto& [host, port] = membership_.address;
    return Json{{"ip", host}, {"port", std::to_string(port)}, {"timestamp", 0}}.dump();
  }

  bool is_at_own_address(std::string_view name) const {
    return cut(name, '-').first == own_name_ || cut(name, '-').first == leaf_name_;
  }

  // Whether this node may use the worker id of the znode `name`.
  bool may_use(std::string_view name, std::int64_t worker, bool has_row,
               const std::string& layout) const {
    const bool could_equal_leafs = is_shared_with_leaf_ && has_leafs_fields(layout);
    // If `forever_` does not exist when Leaf starts, Leaf uses worker id 0, even if ZooKeeper gives
    // that number to another node first.
    if (cut(name, '-').first == own_name_) return worker != 0 || !could_equal_leafs;
    // An address keeps a worker id that leafd has used under Leaf's name for it, as long as the IDs
    // cannot equal Leaf's. Worker ids are scarce: a layout may have only 32.
    return cut(name, '-').first == leaf_name_ && has_row && !could_equal_leafs;
  }

  std::string row_path(std::int64_t worker) const {
    return fmt::format("{}/{}", scheme_path_, worker);
  }

  // Enrolling creates the last component of the chroot. If its parent is missing too, the path is
  // probably mistyped. This node would then not see the others, and take a worker id that one of
  // them holds.
  Status check_chroot() {
    const std::string chroot = chroot_of(membership_);
    const std::string parent = chroot.substr(0, chroot.rfind('/'));
    if (parent.empty() || TRY(client_.exists(chroot)) || TRY(client_.exists(parent))) return {};
    return bad_setting(
        "ZooKeeper has no node {} to hold the chroot {}; correct the path in "
        "the setting zookeeper, or create that node",
        in_quotes(parent), in_quotes(chroot));
  }

  // The only way to read ZooKeeper's clock is to write a znode and read its modification time. The
  // write also makes the server that we are connected to catch up with the leader.
  Status read_layout_and_clock(Roster& roster) {
    constexpr std::int32_t any_version = -1;
    const std::optional<Node> layout = TRY(client_.get(scheme_path_));
    if (!layout) return {};
    TRY(client_.write(scheme_path_, layout->data, any_version));
    const Node touched = TRY(client_.get(scheme_path_)).value_or(Node());
    roster.layout = touched.data;
    roster.clock_ms = touched.changed_ms;
    return {};
  }

  Status read_worker(const std::string& name, std::int64_t worker, Roster& roster) {
    const std::string leaf_path = forever_ + "/" + name;
    const std::optional<Node> leaf_node = TRY(client_.get(leaf_path));
    if (!leaf_node) return {};
    const std::optional<Node> row_node = TRY(client_.get(row_path(worker)));
    const bool is_usable = may_use(name, worker, row_node.has_value(), roster.layout);
    try {
      roster.rows[worker] = to_row(*leaf_node, row_node, roster.clock_ms);
    } catch (const std::exception&) {
      if (!is_usable) return {};
      return Error{ErrorCode::unknown_format,
                   "{} or {} has an unknown format; repair it, or upgrade leafd",
                   in_quotes(leaf_path), in_quotes(row_path(worker))};
    }

    // If two processes enrol the same address at once, they create two znodes. Both then use the
    // one with the lower worker id.
    if (!is_usable || (roster.assigned && *roster.assigned <= worker)) return {};
    roster.assigned = worker;
    row_version_ = row_node ? std::optional(row_node->version) : std::nullopt;
    return {};
  }

  WorkerRow to_row(const Node& leaf_node, const std::optional<Node>& row_node,
                   std::int64_t clock_ms) const {
    WorkerRow row;
    if (row_node) {
      const Json fields = Json::parse(row_node->data);
      if (fields.at("version") != format_version) throw std::invalid_argument("version");
      row = {fields.at("token"), fields.at("ceiling_ms"), fields.at("expires_ms"),
             fields.at("clock_offset_ms")};
    }
    const bool leaf_wrote_last = is_shared_with_leaf_ && timestamp_of(leaf_node) != 0 &&
                                 (!row_node || leaf_node.change_id > row_node->change_id);
    if (!leaf_wrote_last) return row;

    // Leaf counts as running until `leaf_silence_ms` after its last report, and may have issued IDs
    // until then.
    const std::int64_t offset_ms = timestamp_of(leaf_node) - leaf_node.changed_ms;
    const std::int64_t expires_ms = leaf_node.changed_ms + leaf_silence_ms;
    return {.token = leaf_token,
            .ceiling_ms = std::max(row.ceiling_ms, std::min(clock_ms, expires_ms) + offset_ms),
            .expires_ms = expires_ms,
            .clock_offset_ms = offset_ms};
  }

  const Membership membership_;
  const std::string scheme_;
  const bool is_shared_with_leaf_ = scheme_ == "snowflake";
  const std::string leaf_name_ = to_string(membership_.address);
  // This prefix has no hyphen, because Leaf fails to start if any name in `forever_` has a hyphen
  // other than the one before the worker id.
  const std::string own_name_ = "leafd@" + leaf_name_;
  const std::string forever_ = root_of(membership_) + "/forever";
  const std::string scheme_path_ = root_of(membership_) + "/leafd/" + scheme_;
  Client client_{servers_of(membership_), membership_.timeout};
  // The version of the znode with this node's row, if the last read() found one.
  std::optional<std::int32_t> row_version_;
};

class ZookeeperBackend final : public Backend {
 public:
  explicit ZookeeperBackend(Membership membership) : membership_(std::move(membership)) {}

  std::string name() const override {
    return fmt::format("ZooKeeper at {}, under {}", membership_.hosts,
                       in_quotes(root_of(membership_) + "/forever"));
  }

  std::vector<Finding> examine() override {
    std::vector<Finding> findings;
    for (const std::string& server :
         Client(servers_of(membership_), membership_.timeout).unreachable_servers()) {
      findings.push_back({Finding::Level::warning, "servers",
                          server + " does not answer; bring it back before another one fails"});
    }
    return findings;
  }

  Result<RegistryPointer> open_registry(const std::string& scheme) override {
    return RegistryPointer(std::make_unique<ZookeeperRegistry>(membership_, scheme));
  }

 private:
  const Membership membership_;
};

}  // namespace

BackendPointer open_backend(const Membership& membership) {
  return std::make_shared<ZookeeperBackend>(membership);
}

}  // namespace leafd::zookeeper
