#include "load/plan.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>

namespace leafd::load {

double Profile::arrival(std::int64_t index) const {
  const auto sent = static_cast<double>(index);
  if (shape == Shape::ramp) {
    // Solves rate * t + slope * t * t / 2 = sent, in a form that allows a slope of zero.
    const double slope = (peak - rate) / duration;
    return 2 * sent / (rate + std::sqrt(std::max(0.0, rate * rate + 2 * slope * sent)));
  }
  const double into_spike = sent - rate * spike_at;
  if (shape == Shape::steady || into_spike <= 0) return sent / rate;
  const double past_spike = into_spike - peak * spike_for;
  return spike_at + (past_spike <= 0 ? into_spike / peak : spike_for + past_spike / rate);
}

Route::Route(std::string server, std::string path_and_query)
    : node(std::move(server)), target(std::move(path_and_query)) {
  // Nothing says that the number in a foreign path names another counter.
  const Expectation own = expectation_of(target);
  if (target.find("{n}") == target.npos || own.form == Expectation::Form::any) expectation = own;
}

std::string Route::target_for(std::int64_t number) const {
  return boost::replace_all_copy(target, "{n}", std::to_string(number));
}

Result<Target> make_target(const http::Peer& peer, const std::vector<std::string>& tags,
                           std::string query, int count) {
  if (std::ranges::any_of(query, [](unsigned char c) { return c <= ' '; }))
    return bad_setting("a space or a control character in a query must be written as %XX");
  if (count > 1 && parameter(query, "count"))
    return bad_setting("give either --count or count= in the URL");
  if (count > 1) query += fmt::format("{}count={}", query.empty() ? "" : "&", count);
  if (!query.empty()) query.insert(query.begin(), '?');

  const std::string node = to_string(peer.address);
  if (!peer.path.empty()) return Target{peer, {Route(node, peer.path + query)}};
  Target target{peer, {}};
  for (const std::string& tag : tags)
    target.routes.emplace_back(node, "/api/segment/get/" + percent_encode(tag) + query);
  return target;
}

}  // namespace leafd::load
