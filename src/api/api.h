#pragma once

#include "api/draw_request.h"
#include "api/monitor.h"
#include "base/worker.h"

namespace leafd::api {

// The routes. docs/api.md describes them.
class Api final : public http::Handler {
 public:
  Api(Parts parts, std::vector<Token> tokens)
      : parts_(std::move(parts)), tokens_(std::move(tokens)) {}

  // Every route, as OpenAPI writes it.
  static std::vector<std::string> paths();

  void handle(const http::Request& request, http::Exchange& exchange) override;
  void refuse(int status, std::string_view detail, http::Exchange& exchange) override;

 private:
  struct Route {
    std::string_view prefix;
    std::string_view scheme;
    IdSource* source;  // UUIDs and serials are text, and have none.
  };

  void get_ids(const Route& route, http::Method method, const Target& target, const Rights& rights,
               http::Exchange& exchange);
  void get_uuids(std::string_view version, const DrawOptions& options, http::Exchange& exchange);
  void get_serials(const std::string& name, const DrawOptions& options,
                   http::Exchange& exchange) const;
  void use_lock(http::Method method, const Target& target, const Rights& rights,
                http::Exchange& exchange) const;
  void get_readiness(http::Exchange& exchange) const;
  void get_page(const Page& page, Visit visit, http::Exchange& exchange);

  const Parts parts_;
  const std::vector<Token> tokens_;
  const std::array<Route, 5> routes_{{{"/api/segment/get/", "segment", &parts_.segments},
                                      {"/api/snowflake/get/", "snowflake", &parts_.snowflake},
                                      {"/api/uid/get/", "uid", &parts_.uid},
                                      {"/api/uuid/get/", "uuid", nullptr},
                                      {"/api/serial/get/", "serial", nullptr}}};
  Worker renderer_{64};  // So that a page of many tags holds up no ID.
};

}  // namespace leafd::api
