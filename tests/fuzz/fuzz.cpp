// A fuzz target for each parser that we wrote. FUZZ_TARGET chooses one by the name of its seed in
// seeds/. A target must not crash or fail a check, whatever the input.

#include <sys/mman.h>
#include <unistd.h>

#include <fstream>

#include "api/id_route.h"
#include "base/check.h"
#include "guard/encoding.h"
#include "http/handler.h"
#include "http/request_reader.h"
#include "settings/properties.h"
#include "settings/sources.h"
#include "stores/mysql/url.h"

namespace leafd {

// In place of the real one, which would bring in every driver. clang-tidy sees both files at once.
#ifndef __clang_analyzer__
Result<BackendPointer> open_database(std::string_view url, const StoreOptions& options) {
  TRY(parse_mysql_url(url, options));
  return {};
}
#endif

namespace {

void fuzz_url(std::string_view input) {
  if (const Result<SqlUrl> url = parse_mysql_url(input))
    check(!url->hosts.empty() && !describe(*url).empty(), "a URL has a host");
  const Result<SqlUrl> own = parse_mysql_url("mysql://user:" + percent_encode(input) + "@host/db");
  check(own && own->password == input, "any password can be written");

  RedisUrl redis;
  if (parse_redis_url("redis://" + std::string(input), redis))
    check(redis.is_set(), "a URL has a host");
  check(parse_redis_url("redis://:" + percent_encode(input) + "@host", redis) &&
            redis.password == input,
        "any password can be written");

  if (const Result<Url> url = parse_http_url(input))
    check(url->hosts.size() == 1 && url->user.empty(), "a server's URL has one host and no login");
}

void fuzz_properties(std::string_view input) {
  const bool is_settings = static_cast<bool>(parse_leaf_config(input, "the file"));
  check(!is_settings || parse_properties(input), "settings come only from a sound file");
}

// A JSON config file, and through it the reader of every setting.
void fuzz_config(std::string_view input) {
  static const std::string path = fmt::format("/proc/self/fd/{}", ::memfd_create("config", 0));
  std::ofstream(path) << input;
  Result<std::vector<Assignment>> given = read_config_file(path);
  if (!given) return;
  // These would have it read whatever file the input names.
  std::erase_if(*given, [](const Assignment& one) { return one.key.ends_with("_file"); });
  const Result<Settings> settings = make_settings(*given);
  check(settings || settings.failed_with(ErrorCode::bad_setting), "a refusal blames a setting");
  if (!settings) return;
  const std::string layout = to_string(settings->snowflake.layout);
  check(to_string(snowflake::parse_layout(layout).value_or(snowflake::Layout())) == layout,
        "a layout can be read back");
}

void fuzz_request_target(std::string_view input) {
  const Target target = split_target(input);
  if (const auto options = api::parse_draw_options(target.query))
    check(options->count >= 1 && options->count <= 1'000'000, "a count is within its limits");
  std::string name;
  if (!api::decode_key(target.path.substr(target.path.rfind('/') + 1), name)) return;
  std::string again;
  check(api::decode_key(percent_encode(name), again) && again == name, "a tag has a path");
  check(in_quotes(name).find('\n') == std::string::npos, "a tag cannot forge a log line");
}

// The requests that a RequestReader finds in `bytes`, if they arrive in parts of `part_size`.
std::vector<std::string> requests_in(std::string_view bytes, std::size_t part_size) {
  using Outcome = http::RequestReader::Outcome;
  http::RequestReader reader;
  std::vector<std::string> requests;
  while (!bytes.empty()) {
    const std::span<char> space = reader.space();
    const std::size_t size = bytes.copy(space.data(), std::min(space.size(), part_size));
    reader.commit(size);
    bytes.remove_prefix(size);
    for (Outcome next = reader.next(); next != Outcome::needs_bytes; next = reader.next()) {
      const bool keeps_alive = reader.style().keep_alive;
      if (next == Outcome::refusal) {
        check(reader.refusal().status / 100 == 4, "a refusal blames the client");
        return requests;
      }
      if (next != Outcome::request) continue;
      const http::Request request = reader.request();
      check(request.target.size() <= http::max_header_bytes, "a target is within its limit");
      requests.push_back(
          fmt::format("{} {} {}", request.target, request.authorization, request.prefers_json));
      if (!keeps_alive) return requests;
    }
  }
  return requests;
}

// A proxy and leafd must not disagree on where a request ends because of how its bytes were split.
void fuzz_http_request(std::string_view input) {
  const std::vector<std::string> whole = requests_in(input, input.size());
  check(whole == requests_in(input, 1 + input.size() % 7), "how bytes arrive changes no request");
}

void fuzz_state_file(std::string_view input) {
  static_cast<void>(journal::parse(input));

  // Few inputs get past the checksums, so each line gets a right one.
  std::string content;
  for (const std::string_view line : split(input, '\n'))
    content += fmt::format("{:08x} {}\n", checksum(line), line);
  const Result<journal::Records> records = journal::parse(content);
  const auto state = std::make_shared<StateFile>();
  if (!records || !state->load(*records)) return;

  for (const std::string& scope : guard::Marks::scopes_in(*state)) {
    const guard::Knowledge known = guard::Marks(state, scope).knowledge();
    guard::Marks copy;
    for (const auto& entry : known.of(guard::Kind::tag)) {
      copy.change(guard::Kind::tag, entry.first, [&](guard::Mark& mark) { mark = entry.second; });
      check(copy.get(guard::Kind::tag, entry.first) == entry.second,
            "a mark reads as it was written");
    }
  }
}

void fuzz_marks_page(std::string_view input) {
  if (const auto stores = guard::from_marks_page(input)) {
    check(guard::from_marks_page(guard::to_marks_page(*stores)) == stores,
          "marks that were read can be written");
  }
}

void fuzz_typed_number(std::string_view input) {
  for (const code::Alphabet alphabet : {code::Alphabet::digits, code::Alphabet::base32}) {
    const code::Format format{"tag", "key", 8, alphabet, "No-", true};
    const Result<code::Number> number = format.read(input);
    if (!number) continue;
    std::string text;
    format.append(*number, text);
    check(*number < format.domain() && *format.read(text) == *number, "a code reads as written");
  }
  for (const auto& [name, period] : serial::period_names) {
    serial::Format format;
    format.period = period;
    check(format.parse(input, "", 400).value_or(0) >= 0, "a serial is not negative");
  }
}

const std::map<std::string, void (*)(std::string_view)> targets{
    {"config", fuzz_config},
    {"http_request", fuzz_http_request},
    {"marks_page", fuzz_marks_page},
    {"properties", fuzz_properties},
    {"request_target", fuzz_request_target},
    {"state_file", fuzz_state_file},
    {"typed_number", fuzz_typed_number},
    {"url", fuzz_url},
};

}  // namespace
}  // namespace leafd

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const char* name = std::getenv("FUZZ_TARGET");
  leafd::check(name != nullptr && leafd::targets.contains(name), "FUZZ_TARGET names a target");
  leafd::targets.at(name)({reinterpret_cast<const char*>(data), size});
  return 0;
}
