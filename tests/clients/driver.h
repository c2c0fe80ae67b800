#pragma once

#include <fmt/format.h>

#include "base/text.h"
#include "support/checks.h"
#include "support/loopback.h"
#include "support/process.h"

namespace leafd::test {

inline const std::string java_classes = DRIVERS_DIR "/java";

struct ClientOptions {
  std::int64_t timeout_ms = 30'000;
  std::string token{};
  std::string ca_file{};
  Args environment{};  // Each is NAME=VALUE.
};

// What a call gave: IDs, texts, or an error's code and detail.
struct Answer {
  IdList ids{};
  Args texts{};
  std::string code{};
  std::string detail{};
};

// One client library, in a small program of its language. The program's arguments are the URLs and
// the first three options. With the one URL `fake`, it uses the library's fake. It reads commands,
// one per line and with TAG, NAME, TEXT, KEY and SERIES in hex:
//
//   next TAG
//   take TAG COUNT
//   draw TAG THREADS EACH FILE    writes the IDs to FILE, as 64-bit little-endian numbers
//   snowflake
//   codes NAME THREADS EACH       each thread draws its codes one by one
//   decode NAME TEXT
//   serial NAME [KEY]
//   serial-of NAME KEY SERIES DATE    DATE is YYYY-MM-DD; KEY, SERIES or DATE may be - for none
//   fail CODE                     makes the fake's calls fail with that code, or with `none` work
//
// It answers each with one line: `ok` and any IDs, `text` and codes or a serial as they are, or
// `error`, the code and the detail. It takes the code from the error's type, and says `other` if
// the library has no type for it.
class Driver {
 public:
  Driver(const std::string& language, const Args& urls, const ClientOptions& options = {}) {
    const std::uint16_t port = free_port();
    const std::unique_ptr<Wire> listener = Wire::listen(port);
    process_.emplace(
        Args{"bash", "-c", R"(exec "$@" <>"/dev/tcp/127.0.0.1/$0" >&0)", std::to_string(port)} +
        Args{"env"} + options.environment + command_for(language) +
        Args{fmt::to_string(fmt::join(urls, ",")), std::to_string(options.timeout_ms),
             options.token, options.ca_file});
    wire_ = listener->accept();
  }

  Answer next(const std::string& tag) { return ask("next " + to_hex(tag)); }
  Answer take(const std::string& tag, std::int64_t count) {
    return ask(fmt::format("take {} {}", to_hex(tag), count));
  }
  Answer snowflake() { return ask("snowflake"); }
  Answer codes(const std::string& name, int threads = 1, int each = 1) {
    return ask(fmt::format("codes {} {} {}", to_hex(name), threads, each));
  }
  Answer decode(const std::string& name, const std::string& text) {
    return ask(fmt::format("decode {} {}", to_hex(name), to_hex(text)));
  }
  Answer serial(const std::string& name) { return ask("serial " + to_hex(name)); }
  Answer serial(const std::string& name, const std::string& key) {
    return ask(fmt::format("serial {} {}", to_hex(name), to_hex(key)));
  }
  Answer serial(const std::string& name, const std::string& key, const std::string& series,
                const std::string& date = "-") {
    const auto hex = [](const std::string& text) { return text.empty() ? "-" : to_hex(text); };
    return ask(fmt::format("serial-of {} {} {} {}", to_hex(name), hex(key), hex(series), date));
  }
  void fail_with(const std::string& code) { ask("fail " + code); }

  // In Python, half of the threads run in a child that is forked for the purpose.
  void begin_drawing(const std::string& tag, int threads, std::int64_t each) {
    wire_->send(fmt::format("draw {} {} {} {}\n", to_hex(tag), threads, each, dir_ / "ids"));
  }
  // Throws if any call failed.
  IdList finish_drawing() {
    if (const Answer answer = read_answer(); !answer.code.empty())
      throw std::runtime_error(answer.code + ": " + answer.detail);
    const std::size_t bytes = std::filesystem::file_size(dir_ / "ids");
    IdList ids(bytes / sizeof(std::int64_t));
    std::ifstream(dir_ / "ids", std::ios::binary)
        .read(reinterpret_cast<char*>(ids.data()), static_cast<std::streamsize>(bytes));
    return ids;
  }
  IdList draw(const std::string& tag, int threads, std::int64_t each) {
    begin_drawing(tag, threads, each);
    return finish_drawing();
  }

 private:
  static Args command_for(const std::string& language) {
    if (language == "java") return {"java", "-cp", java_classes, "Driver"};
    if (language == "go") return {DRIVERS_DIR "/go/driver"};
    const std::string source = SOURCE_DIR;
    if (language == "node") return {"node", source + "/tests/clients/node/driver.mjs"};
    return {"PYTHONPATH=" + source + "/clients/python/src", "/usr/bin/python3", "-B",
            source + "/tests/clients/python/driver.py", language};
  }

  Answer ask(const std::string& command) {
    wire_->send(command + '\n');
    return read_answer();
  }

  Answer read_answer() {
    std::string line;
    while (!line.ends_with('\n')) {
      const std::string more = wire_->receive();
      if (more.empty()) throw std::runtime_error("the driver is silent: " + process_->output());
      line += more;
    }
    const auto [outcome, rest] = cut(trim(line), ' ');
    if (outcome == "error") {
      const auto [code, detail] = cut(rest, ' ');
      return {.code = std::string(code), .detail = std::string(detail)};
    }
    Answer answer;
    for (const std::string_view word : split(rest, ' ')) {
      if (outcome == "ok") answer.ids.push_back(must(parse_integer(word)));
      if (outcome == "text") answer.texts.emplace_back(word);
    }
    return answer;
  }

  TempDir dir_;
  std::optional<Process> process_;
  std::unique_ptr<Wire> wire_;
};

}  // namespace leafd::test
