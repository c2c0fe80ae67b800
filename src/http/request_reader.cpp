#include "http/request_reader.h"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/rfc7230.hpp>
#include <optional>
#include <string>

#include "http/limits.h"

namespace leafd::http {
namespace {

namespace beast = boost::beast;
using Text = beast::string_view;
using Code = beast::error_code;

constexpr std::size_t read_bytes = 4 * kibibyte;

Method to_method(beast::http::verb verb) {
  if (verb == beast::http::verb::get) return Method::get;
  if (verb == beast::http::verb::post) return Method::post;
  return verb == beast::http::verb::head ? Method::head : Method::other;
}

// Each request gets a new Parser. These strings are kept outside it so that their memory is reused.
struct RequestText {
  std::string target;
  std::string authorization;
};

// Keeps only what routing needs. Beast's own message classes allocate for every field.
class Parser final : public beast::http::basic_parser<true> {
 public:
  explicit Parser(RequestText& text) : text_(text) {
    text.authorization.clear();
    eager(true);
    header_limit(max_header_bytes);
    body_limit(max_body_bytes);
  }

  Method method = Method::other;
  int version = 0;  // Zero until the request line is parsed.
  bool expects_continue = false;
  bool has_transfer_encoding = false;

 private:
  void on_request_impl(beast::http::verb verb, Text, Text target, int http, Code&) override {
    method = to_method(verb);
    version = http;
    text_.target.assign(target.data(), target.size());
  }
  void on_field_impl(beast::http::field name, Text, Text value, Code& error) override {
    if (name == beast::http::field::transfer_encoding) {
      has_transfer_encoding = true;
      // Beast stops reading at a malformed coding, and so may take an earlier one for the last.
      if (!beast::http::validate_list(beast::http::opt_token_list(value)))
        error = beast::http::error::bad_transfer_encoding;
    }
    if (name == beast::http::field::authorization)
      text_.authorization.assign(value.data(), value.size());
    if (name != beast::http::field::expect) return;
    expects_continue = version == 11 && beast::iequals(value, "100-continue");
  }
  // RFC 9112, section 6.3: unless the last coding is chunked, the body's length is unknown. Beast
  // would assume that there is no body, and read it as the next request.
  void on_header_impl(Code& error) override {
    if (has_transfer_encoding && !chunked()) error = beast::http::error::bad_transfer_encoding;
  }
  std::size_t on_body_impl(Text body, Code&) override { return body.size(); }
  std::size_t on_chunk_body_impl(std::uint64_t, Text body, Code&) override { return body.size(); }

  void on_response_impl(int, Text, int, Code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Code&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, Code&) override {}
  void on_finish_impl(Code&) override {}

  RequestText& text_;
};

}  // namespace

struct RequestReader::State {
  beast::flat_buffer input;
  RequestText text;
  std::optional<Parser> parser{text};
  std::size_t parsed_bytes = 0;  // Counts only the current request.
  Refusal refusal;

  Outcome parse();
  Outcome refuse(const Code& error);
};

RequestReader::RequestReader() : state_(std::make_unique<State>()) {}
RequestReader::~RequestReader() = default;

std::span<char> RequestReader::space() {
  beast::flat_buffer& input = state_->input;
  const std::size_t free = input.capacity() - input.size();
  const auto space = input.prepare(free > 0 ? free : read_bytes);
  return {static_cast<char*>(space.data()), space.size()};
}

void RequestReader::commit(std::size_t bytes) {
  state_->input.commit(bytes);
}

RequestReader::Outcome RequestReader::next() {
  State& state = *state_;
  if (state.parser->is_done()) {
    state.parser.emplace(state.text);
    state.parsed_bytes = 0;
  }
  // RFC 9112, section 2.2: some clients send an empty line after a body.
  while (state.parsed_bytes == 0 && state.input.size() > 0) {
    const char first = *static_cast<const char*>(state.input.data().data());
    if (first != '\r' && first != '\n') break;
    state.input.consume(1);
  }
  return state.input.size() == 0 ? Outcome::needs_bytes : state.parse();
}

RequestReader::Outcome RequestReader::State::parse() {
  // Beast applies its header limit to each call of put() and not to the whole header, so we count
  // the bytes ourselves too.
  const std::size_t limit = max_header_bytes + (parser->is_header_done() ? 2 * max_body_bytes : 0);
  const std::size_t offered = std::min(input.size(), limit - parsed_bytes);
  const bool at_limit = parsed_bytes + offered == limit;
  const bool had_header = parser->is_header_done();

  Code error;
  const std::size_t used = parser->put(boost::asio::buffer(input.data(), offered), error);
  input.consume(used);
  parsed_bytes += used;
  if (error && error != beast::http::error::need_more) return refuse(error);
  if (parser->is_done()) return Outcome::request;

  if (parser->is_header_done() && !had_header) {
    if (input.size() > 0) return parse();
    return parser->expects_continue ? Outcome::needs_continue : Outcome::needs_bytes;
  }
  if (!at_limit) return Outcome::needs_bytes;
  return refuse(had_header ? beast::http::error::body_limit : beast::http::error::header_limit);
}

RequestReader::Outcome RequestReader::State::refuse(const Code& error) {
  const std::string_view unparsed(static_cast<const char*>(input.data().data()), input.size());
  if (error == beast::http::error::body_limit) {
    refusal = {413, "the request body is larger than 64 KiB; no route needs one"};
  } else if (error == beast::http::error::bad_transfer_encoding) {
    refusal = {400, "Transfer-Encoding must end in chunked, and cannot go with Content-Length"};
  } else if (error != beast::http::error::header_limit) {
    refusal = {400, "the request is not valid HTTP/1.0 or HTTP/1.1"};
  } else if (parser->version == 0 && unparsed.find('\n') >= max_header_bytes) {
    refusal = {414, "the request line is longer than 16 KiB"};
  } else {
    refusal = {431, "the request header is larger than 16 KiB"};
  }
  return Outcome::refusal;
}

bool RequestReader::is_mid_request() const {
  return state_->input.size() > 0 || (state_->parsed_bytes > 0 && !state_->parser->is_done());
}

Request RequestReader::request() const {
  return {state_->parser->method, state_->text.target, state_->text.authorization};
}

ReplyStyle RequestReader::style() const {
  const Parser& parser = *state_->parser;
  // RFC 9112, section 6.1: HTTP/1.0 has no transfer codings, so what follows cannot be trusted.
  const bool is_framing_sound = parser.version != 10 || !parser.has_transfer_encoding;
  return {.keep_alive = parser.is_done() && parser.keep_alive() && is_framing_sound,
          .is_http_1_0 = parser.version == 10,
          .without_body = parser.method == Method::head};
}

Refusal RequestReader::refusal() const {
  return state_->refusal;
}

}  // namespace leafd::http
