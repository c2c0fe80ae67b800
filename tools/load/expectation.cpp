#include "load/expectation.h"

#include "base/text.h"
#include "base/url.h"

namespace leafd::load {
namespace {

// The parts of BASE/api/SCHEME/get/NAME?series=SERIES. Any other path is all `name`.
struct CounterAddress {
  std::string scheme;
  std::string name;
  std::string series;
};

CounterAddress counter_address_of(std::string_view target) {
  constexpr std::string_view api = "/api/";
  constexpr std::string_view get = "get/";
  const auto [path, query] = split_target(target);
  const std::size_t at = path.find(api);
  const auto [scheme, rest] = cut(at == path.npos ? "" : path.substr(at + api.size()), '/');
  if (!rest.starts_with(get)) return {"", std::string(path), ""};

  CounterAddress address{std::string(scheme), "", ""};
  if (!percent_decode(rest.substr(get.size()), address.name)) address.name = rest;
  if (scheme == "serial") address.series = text_parameter(query, "series").value_or("");
  return address;
}

}  // namespace

Expectation expectation_of(std::string_view target) {
  using Form = Expectation::Form;
  const auto [scheme, name, series] = counter_address_of(target);
  const std::string_view query = split_target(target).query;
  // The time-based schemes ignore the end of the path, so all their names share one counter.
  const bool is_time_based = scheme == "snowflake" || scheme == "uid";

  Expectation expected;
  // No text may repeat within a serial's name, whatever the series, but a key belongs to its
  // series.
  expected.counter = fmt::format("{} {}", scheme, is_time_based ? "" : name);
  if (scheme == "serial" && parameter(query, "key"))
    expected.key =
        fmt::format("{} {}", percent_encode(series), text_parameter(query, "key").value_or(""));
  if (scheme == "segment" || is_time_based) expected.form = Form::number;
  if (scheme == "uuid") expected.form = Form::uuid;
  if (scheme == "code" || scheme == "serial") expected.form = Form::text;
  expected.should_rise =
      scheme != "code" && !expected.key && series.empty() && !(scheme == "uuid" && name == "v4");
  expected.is_json = parameter(query, "format") == "json" || parameter(query, "format") == "ranges";
  expected.count = parse_integer(parameter(query, "count").value_or("")).value_or(1);
  return expected;
}

std::string tag_label_of(std::string_view target) {
  const auto [scheme, name, series] = counter_address_of(target);
  if (scheme.empty() || scheme == "segment") return name;
  return scheme + "/" + name + (series.empty() ? "" : " series=" + series);
}

}  // namespace leafd::load
