#pragma once

#include "http/handler.h"
#include "segment/segment_service.h"

namespace leafd::api {

// The routes. docs/api.md describes them.
class Api final : public http::Handler {
 public:
  explicit Api(SegmentService& segments) : segments_(segments) {}

  void handle(const http::Request& request, http::Exchange& exchange) override;
  void refuse(int status, std::string_view detail, http::Exchange& exchange) override;

 private:
  void get_segment(http::Method method, std::string_view encoded_tag, std::string_view query,
                   http::Exchange& exchange);
  void get_readiness(http::Exchange& exchange) const;

  SegmentService& segments_;
};

}  // namespace leafd::api
