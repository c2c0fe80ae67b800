#pragma once

#include "api/monitor.h"
#include "base/url.h"

namespace leafd::api {

// Handles the HTTP routes that docs/api.md describes. The `serve` command owns it, and the network
// threads call it concurrently.
class Api final : public http::Handler {
 public:
  // The node must have started. It and the server must outlive this.
  Api(Node& node, const http::Server& server)
      : node_(node), server_(server), access_(node.settings().tokens) {}

  Access& access() { return access_; }
  // From now on /readyz gives 503, so that load balancers turn to other nodes.
  void announce_stop() { is_stopping_ = true; }

  // Returns the path of every route, as docs/openapi.json writes it.
  static std::vector<std::string> paths();

  void handle(const http::Request& request, http::Exchange& exchange) override;
  void refuse(int status, std::string_view detail, http::Exchange& exchange) override;

 private:
  // `target` is what follows /api/<scheme>/.
  void call_scheme(const SchemeEntry& entry, const Target& target, const http::Request& request,
                   const Result<const Bearer*>& bearer, http::Exchange& exchange);
  void get_readiness(http::Exchange& exchange) const;
  void get_page(const Page& page, PageRequest request, http::Exchange& exchange);

  Node& node_;
  const http::Server& server_;
  Access access_;
  Problems problems_;
  std::atomic<bool> is_stopping_ = false;
  // Pages are rendered on this thread, so that a large one does not delay requests for IDs.
  Worker renderer_;
};

}  // namespace leafd::api
