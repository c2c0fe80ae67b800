#include "node/node.h"

#include <unistd.h>

#include "base/check.h"
#include "node/state.h"
#include "schemes/serial/counter.h"
#include "stores/mysql/backend.h"
#include "stores/redis/backend.h"

namespace leafd {
namespace {

// Takes the place of a scheme that is off, and refuses every request with the reason.
class DisabledScheme final : public Scheme {
 public:
  explicit DisabledScheme(Error reason) : reason_(std::move(reason)) {}
  SchemeStatus status() const override { return {.health = reason_}; }
  Status check_key(std::string_view /*key*/) const override { return reason_; }

 private:
  const Error reason_;
};

// The registry of snowflake.registry=static.
class FixedWorkerId final : public Backend {
 public:
  explicit FixedWorkerId(std::int64_t worker) : worker_(worker) {}
  std::string name() const override {
    return "snowflake.worker_id; a restart without this state directory can repeat IDs";
  }
  Result<RegistryPointer> open_registry(const std::string& /*scheme*/) override {
    return RegistryPointer(std::make_unique<snowflake::StaticRegistry>(worker_));
  }

 private:
  const std::int64_t worker_;
};

Result<BackendPointer> choose_registry(const Settings& settings, const BackendPointer& db) {
  if (settings.registry == Registry::db) return db;
  if (settings.registry == Registry::zookeeper) return zookeeper::open_backend(settings.zookeeper);
  if (settings.registry == Registry::fixed)
    return BackendPointer(std::make_shared<FixedWorkerId>(settings.worker_id));
  return Error{
      ErrorCode::disabled,
      "snowflake and uid IDs are off; set snowflake.registry, and give all nodes the same db "
      "or zookeeper"};
}

// A node that listens on all interfaces, or on none, is known by its machine's name.
std::string address_of(const HostPort& listen, std::uint16_t port) {
  std::array<char, 256> machine{};
  ::gethostname(machine.data(), machine.size() - 1);
  if (port == 0) return fmt::format("{}/{}", machine.data(), ::getpid());
  const bool is_everywhere = listen.host == "0.0.0.0" || listen.host == "::";
  return to_string(HostPort{is_everywhere ? machine.data() : listen.host, port});
}

}  // namespace

Status check_token_schemes(const std::vector<Token>& tokens) {
  std::vector<std::string_view> names;
  for (const SchemeKind& kind : scheme_catalog()) {
    names.push_back(kind.name);
    for (const Route& route : kind.routes) {
      if (!route.right.empty()) names.push_back(route.right);
    }
  }
  for (const Token& token : tokens) {
    for (const std::string& scheme : token.rights.schemes.value_or(Rights::NameSet())) {
      if (std::ranges::count(names, scheme) == 0)
        return bad_setting("bad value for auth.tokens: the schemes are {}", joined(names));
    }
  }
  return {};
}

Node::Node(Settings settings) : settings_(std::move(settings)) {
  settings_.stores.open_state = [this] { return state(); };
}

Result<std::unique_ptr<Node>> Node::open(const Settings& settings) {
  auto node = std::make_unique<Node>(settings);
  TRY(check_token_schemes(settings.tokens));
  TRY(node->open_backends());
  node->choose_guarded_backends();
  return node;
}

Status Node::open_backends() {
  db_ = TRY(open_database(settings_.db, settings_.stores));
  registry_ = choose_registry(settings_, db_);
  redis_ = Error{ErrorCode::disabled, "locks are off; set redis to redis://host:port"};
  if (settings_.redis.is_set()) redis_ = redis::open_backend(settings_.redis, settings_.stores);

  if (settings_.source == SegmentSource::leaf_alloc) counter_backends_ = {db_};
  if (settings_.source == SegmentSource::redis) counter_backends_ = {*redis_};
  if (settings_.source != SegmentSource::stub) return {};
  counter_backends_ =
      TRY(mysql::open_ticket_servers(settings_.stub_servers, settings_.stores, db_));
  return {};
}

void Node::choose_guarded_backends() {
  const auto entry_for = [&](const BackendPointer& backend) -> GuardedBackend& {
    const auto known = std::ranges::find(guarded_, backend, &GuardedBackend::backend);
    return known == guarded_.end() ? guarded_.emplace_back(GuardedBackend{backend}) : *known;
  };
  for (const BackendPointer& backend : counter_backends_)
    entry_for(backend).backend->keep_counters();
  if (settings_.segment.marks_only) return;
  if (settings_.registry == Registry::db) entry_for(db_);
  for (const auto& [name, format] : settings_.serial.formats) {
    if (format.is_in_db) {
      entry_for(db_).serials.push_back(name);
      entry_for(db_).has_serials = true;
    } else if (redis_ && format.period != serial::Period::second) {
      entry_for(*redis_).has_serials = true;
    }
  }
}

// It does nothing unless the database is guarded anyway.
void Node::guard_serial(const std::string& name) {
  const auto db = std::ranges::find(guarded_, db_, &GuardedBackend::backend);
  if (db == guarded_.end() || settings_.segment.marks_only ||
      std::ranges::count(db->serials, name) > 0)
    return;
  db->serials.push_back(name);
  db->has_serials = true;
}

// A user who draws no serials needs no right to their tables, so a failure is passed over.
void Node::add_stored_serials() {
  if (std::ranges::count(guarded_, db_, &GuardedBackend::backend) == 0 ||
      settings_.segment.marks_only)
    return;
  const Result<serial::TablesPointer> tables = db_->open_serial_tables();
  const Result<serial::StoredFormats> stored = tables ? (*tables)->read_formats() : tables.error();
  if (!stored) return;
  for (const auto& [name, row] : *stored) {
    const std::optional<serial::Format> format = row.format();
    if (format && settings_.serial.formats.try_emplace(name, *format).second) guard_serial(name);
  }
}

guard::Guard* Node::guard_of(const Backend& backend) const {
  for (std::size_t i = 0; i < guards_.size(); ++i) {
    if (guarded_[i].backend.get() == &backend) return guards_[i].get();
  }
  return nullptr;
}

Status Node::claim_state_dir(std::string_view remedy) {
  state_dir_lock_ = TRY(StateDirLock::acquire(settings_.stores.state_dir, remedy));
  settings_.stores.owns_state_dir = true;
  return keep_state(*TRY(state()), settings_.stores.state_dir);
}

Result<StatePointer> Node::state() {
  if (!state_) state_ = TRY(read_state(settings_.stores.state_dir));
  return state_;
}

Status Node::start(std::uint16_t port) {
  check(state_dir_lock_.has_value(), "a node starts only once it owns its state directory");
  TRY(check_former_store(*this));
  for (const std::string& name : serial::remembered_from_database(*TRY(state())))
    guard_serial(name);
  address_ = address_of(settings_.listen, port);
  for (const GuardedBackend& store : guarded_)
    guards_.push_back(TRY(RunningGuard::start(*this, store)));
  for (const SchemeKind& kind : scheme_catalog()) {
    Result<std::unique_ptr<Scheme>> opened = kind.open(*this);
    if (!opened && !opened.failed_with(ErrorCode::disabled)) return opened.error();
    schemes_.push_back(
        {kind, opened ? std::move(*opened) : std::make_unique<DisabledScheme>(opened.error()),
         static_cast<bool>(opened)});
  }
  for (const SchemeEntry& entry : schemes_) {
    if (!entry.is_on || !entry.kind.needs_store) continue;
    entry.scheme->warm_up();
    readiness_ = [&scheme = *entry.scheme] { return scheme.status().health; };
    break;
  }
  return {};
}

Result<Change> Node::prepare_reload(const Settings& fresh) {
  std::vector<Change> changes;
  for (const auto& [kind, scheme, is_on] : schemes_) {
    if (kind.prepare_reload != nullptr)
      changes.push_back(TRY(kind.prepare_reload(*this, is_on ? scheme.get() : nullptr, fresh)));
  }
  return Change([changes] {
    for (const Change& change : changes) change();
  });
}

void Node::stop() {
  for (const std::unique_ptr<RunningGuard>& guard : guards_) guard->cancel();
  readiness_ = [] { return Error{ErrorCode::overloaded, "this node has stopped"}; };
  // A scheme may use those that were opened before it.
  while (!schemes_.empty()) schemes_.pop_back();
  segments_.running = nullptr;
  segments_.stores.clear();
  guards_.clear();
}

Result<std::vector<std::shared_ptr<TagStore>>> Node::open_counter_stores() {
  if (counter_backends_.empty()) return segments_off();
  std::vector<std::shared_ptr<TagStore>> stores;
  for (const BackendPointer& backend : counter_backends_)
    stores.push_back(TRY(backend->open_counters())());
  return stores;
}

std::string Node::store_names() const {
  auto names = mapped(guarded_, [](const GuardedBackend& store) { return store.backend->name(); });
  if (names.empty()) names.push_back((redis_ ? *redis_ : db_)->name());
  return joined(names, " and ");
}

Error segments_off() {
  return {ErrorCode::disabled, "segment IDs are off; set segment.source, or leaf.segment.enable"};
}

}  // namespace leafd
