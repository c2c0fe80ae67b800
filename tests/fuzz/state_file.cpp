#include <fmt/core.h>

#include "base/text.h"
#include "fuzz.h"
#include "schemes/segment/mark_file.h"

void leafd::fuzz(std::string_view input) {
  static_cast<void>(journal::parse(input));

  // Few inputs get past the checksums, so each line gets a right one.
  std::string content;
  for (; !input.empty(); input = cut(input, '\n').second) {
    const std::string_view line = cut(input, '\n').first;
    content += fmt::format("{:08x} {}\n", checksum(line), line);
  }
  const Result<journal::Records> records = journal::parse(content);
  const Result<MarkFile> file = records ? decode_marks(*records) : records.error();
  if (!file) return;

  journal::Records written{encode_header(file->hosts)};
  for (const auto& [tag, mark] : file->marks) written.push_back(encode_mark(tag, mark));
  const Result<MarkFile> again = decode_marks(written);
  check(again && again->marks == file->marks, "marks that were read can be written");
}
