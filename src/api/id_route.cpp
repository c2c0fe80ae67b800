#include "api/id_route.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include "base/text.h"
#include "base/url.h"

namespace leafd::api {
namespace {

constexpr std::int64_t max_count = 100'000;
constexpr std::int64_t max_count_as_ranges = 1'000'000;
constexpr std::int64_t most_ids_in_small_reply = 2000;

std::string_view headers_for(Format format) {
  if (format == Format::bare || format == Format::lines) return text_headers;
  if (format == Format::number_as_text)
    return "Content-Type: text/plain;charset=UTF-8\r\nCache-Control: no-store\r\nVary: Accept\r\n";
  if (format == Format::number_as_json)
    return "Content-Type: application/json\r\nCache-Control: no-store\r\nVary: Accept\r\n";
  return json_headers;
}

// Making room for the whole range at once saves a check of the buffer's size for each ID.
template <typename Pattern>
void append_numbers(const Range range, Pattern pattern, fmt::memory_buffer& body) {
  constexpr std::size_t longest_item = std::string_view(R"("-9223372036854775808",)").size();
  const std::size_t former_size = body.size();
  body.resize(former_size + range.count * longest_item);
  char* end = body.data() + former_size;
  for (std::int64_t i = 0; i < range.count; ++i)
    end = fmt::format_to(end, pattern, range.first + i * range.stride);
  body.resize(end - body.data());
}

// Written by hand: a JSON library would allocate for each of up to 100,000 IDs.
template <typename Pattern>
void append_each(const Ids& ids, const IdWriter& writer, Pattern pattern,
                 fmt::memory_buffer& body) {
  std::string text;
  for (const Range& range : ids) {
    if (!writer) {
      append_numbers(range, pattern, body);
      continue;
    }
    for (std::int64_t i = 0; i < range.count; ++i) {
      text.clear();
      writer(range.first + i * range.stride, text);
      fmt::format_to(fmt::appender(body), pattern, text);
    }
  }
}

// Ends a JSON reply, in place of the comma after the last item of its list.
void close_json(KeepTime keep, fmt::memory_buffer& body) {
  body[body.size() - 1] = ']';
  if (keep) fmt::format_to(fmt::appender(body), R"(,"keep_seconds":{})", keep->count());
  body.push_back('}');
}

void write_ranges(const Ids& ids, KeepTime keep, http::Exchange& exchange) {
  fmt::memory_buffer body;
  body.append(std::string_view(R"({"ranges":[)"));
  for (const Range& range : ids) {
    fmt::format_to(fmt::appender(body), R"({{"first":"{}","count":{},"stride":{}}},)", range.first,
                   range.count, range.stride);
  }
  close_json(keep, body);
  exchange.reply({.headers = headers_for(Format::ranges), .body = {body.data(), body.size()}});
}

void write_reply(const Ids& ids, const IdWriter& writer, Format format, KeepTime keep,
                 http::Exchange& exchange) {
  thread_local fmt::memory_buffer body;  // Reused, so that a request allocates nothing.
  body.clear();
  if (format == Format::lines) {
    append_each(ids, writer, FMT_COMPILE("{}\n"), body);
  } else if (format == Format::json) {
    body.append(std::string_view(R"({"ids":[)"));
    append_each(ids, writer, FMT_COMPILE("\"{}\","), body);
    close_json(keep, body);
  } else {
    append_each(ids, writer, FMT_COMPILE("{}"), body);
  }
  exchange.reply({.headers = headers_for(format), .body = {body.data(), body.size()}});
}

void reply_with_ids(const Ids& ids, Scheme& scheme, std::string_view key,
                    const IdWriter& own_writer, Format format, http::Exchange& exchange) {
  if (format == Format::ranges) return write_ranges(ids, scheme.keep_time(key), exchange);
  const IdWriter writer = own_writer ? own_writer : scheme.writer_for(key);
  // Callers who buffer text have no ranges to ask for.
  const KeepTime keep = writer && format == Format::json ? scheme.keep_time(key) : KeepTime();
  std::int64_t count = 0;
  for (const Range& range : ids) count += range.count;
  if (count <= most_ids_in_small_reply) return write_reply(ids, writer, format, keep, exchange);
  exchange.when_within_budget([=, &exchange] { write_reply(ids, writer, format, keep, exchange); });
}

}  // namespace

Status decode_key(std::string_view encoded, std::string& key) {
  if (encoded.find('/') != std::string_view::npos) {
    return Error{ErrorCode::not_found, "there is no such route; a / in a tag is written %2F"};
  }
  if (!percent_decode(encoded, key)) return bad_request("a % in a tag is written %25");
  return check_name(key);
}

Result<DrawOptions> parse_draw_options(std::string_view query) {
  DrawOptions options;
  if (const auto format = parameter(query, "format")) {
    if (format != "json" && format != "ranges") {
      return bad_request("format must be json or ranges; leave it out for plain text");
    }
    options.format = format == "json" ? Format::json : Format::ranges;
  }
  const std::optional<std::string_view> count = parameter(query, "count");
  if (!count) return options;

  options.count = parse_integer(*count).value_or(0);
  if (options.format == Format::bare) options.format = Format::lines;
  if (options.count < 1 ||
      options.count > (options.format == Format::ranges ? max_count_as_ranges : max_count)) {
    return bad_request("count must be a whole number from 1 to {}, or to {} with format=ranges",
                       max_count, max_count_as_ranges);
  }
  return options;
}

void get_ids(const Caller& caller, const std::string& key, std::string_view query,
             const http::Request& request, const Bearer& bearer) {
  const SchemeKind& kind = caller.entry.kind;
  const Result<DrawOptions> options = parse_draw_options(query);
  if (!options) return caller.refuse(key, options.error());
  if (kind.refuses_retry_key && parameter(query, "key")) {
    return caller.refuse(
        key, bad_request("only serials take a key, so a retry would get another; send no key"));
  }
  Format format = options->format;
  if (format == Format::bare && kind.is_numeric)
    format = request.prefers_json ? Format::number_as_json : Format::number_as_text;
  if (format == Format::ranges && !kind.is_numeric)
    return caller.refuse(key, bad_request("this scheme has no format=ranges; use format=json"));

  Scheme& scheme = *caller.entry.scheme;
  // HEAD only asks a question, so its answer neither is a problem nor clears one.
  if (request.method == http::Method::head) {
    if (const Status known = scheme.check_key(key); !known)
      return reply_with(censored(known.error(), *bearer.rights), caller.exchange);
    return caller.exchange.reply({.headers = headers_for(format), .body = {}});
  }
  const auto hand_out = [caller, format, count = options->count, issued = bearer.issued](
                            const Ids& ids, std::string_view of_key, const IdWriter& writer) {
    if (issued != nullptr) *issued += count;
    caller.note_success(of_key);
    reply_with_ids(ids, *caller.entry.scheme, of_key, writer, format, caller.exchange);
  };
  if (const std::optional<Ids> ids = scheme.try_draw(key, options->count))
    return hand_out(*ids, key, {});
  const auto writer = std::make_shared<IdWriter>();
  scheme.draw({key, options->count, query, writer}, [caller, hand_out, writer, own_key = key,
                                                     rights = bearer.rights](Result<Ids> outcome) {
    caller.exchange.resume([caller, hand_out, writer, own_key, rights, ids = std::move(outcome)] {
      ids ? hand_out(*ids, own_key, *writer) : caller.refuse(own_key, ids.error(), *rights);
    });
  });
}

}  // namespace leafd::api
