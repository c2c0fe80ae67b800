#pragma once

#include "api/monitor.h"

namespace leafd::api {

// The routes, which docs/api.md describes. The network threads call it concurrently.
class Api final : public http::Handler {
 public:
  // The node must have started. It and the server must outlive this.
  Api(Node& node, const http::Server& server) : node_(node), server_(server) {}

  // Every route, as OpenAPI writes it.
  static std::vector<std::string> paths();

  void handle(const http::Request& request, http::Exchange& exchange) override;
  void refuse(int status, std::string_view detail, http::Exchange& exchange) override;

 private:
  void get_readiness(http::Exchange& exchange) const;
  void get_page(const Page& page, Visit visit, http::Exchange& exchange);

  Node& node_;
  const http::Server& server_;
  Worker renderer_;  // Pages are made here, so that one with many tags holds up no ID.
};

}  // namespace leafd::api
