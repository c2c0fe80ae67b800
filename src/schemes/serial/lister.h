#pragma once

#include "base/worker.h"
#include "schemes/serial/catalog.h"
#include "schemes/serial/list_page.h"

namespace leafd::serial {

// Reads pages from the lists of keyed serials, on a thread and a connection of its own, so that
// they delay no draw. Thread-safe.
//
// A database finds the row at some offset only by counting all rows before it. So the lister keeps
// an index of every thousandth serial, from which a page is never far, and extends it every
// `refresh`. It does that for each name without series, and for the other lists while they are
// read.
class Lister {
 public:
  // `catalog` must outlive it.
  Lister(const Catalog& catalog, Duration refresh, TablesPointer tables);
  ~Lister() {
    indexer_.cancel();
    worker_.stop();
  }

  void list(const PageQuery& query, const FormatPointer& format, const Completion<Receipt>& done);

 private:
  struct Index {
    // Earlier rows change only through a restore, and through the operator's repair after one.
    // Each of those changes one of the first two. The third is set if new serials may come before
    // old ones, and is the name's total.
    std::tuple<guard::Answer, std::int64_t, std::int64_t> basis{};
    // Where each thousand of the list begins. The first entry lies below every serial.
    std::vector<ListPosition> starts{{}};
    std::int64_t last_serial = 0;   // As of the last reading.
    std::int64_t complete_for = 0;  // What that was when the index last reached the list's end.
  };
  struct List {
    PageQuery query;
    Time expires = never;
    Index index{};
  };
  // The name, the series, and a day of the period.
  using ListId = std::tuple<std::string, std::string, std::optional<std::int64_t>>;

  Result<Receipt> read_page(const PageQuery& query, const Format& format);
  List* list_for(const PageQuery& query, const Format& format);
  Result<Selection> select(const PageQuery& query, const Format& own, Index& index);
  Result<std::optional<ListPosition>> next_start(const Selection& selection,
                                                 const ListPosition& start);
  Result<bool> extend(List& list);
  Time extend_indexes();

  const Catalog& catalog_;
  const Duration refresh_;
  // Only the worker's thread uses these two.
  const TablesPointer tables_;
  std::map<ListId, List> lists_;
  Worker worker_;
  Task indexer_{worker_, [this] { return extend_indexes(); }};
};

}  // namespace leafd::serial
