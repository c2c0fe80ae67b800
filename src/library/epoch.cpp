#include "library/epoch.h"

#include <sys/mman.h>

#include <new>

#include "leafd/allocator.h"

namespace leafd::library {

Epoch::Epoch() {
  void* const page =
      ::mmap(nullptr, sizeof(*value_), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw std::bad_alloc();
  if (::madvise(page, sizeof(*value_), MADV_WIPEONFORK) != 0) {
    ::munmap(page, sizeof(*value_));
    throw Exception("cannot_start",
                    "this kernel lacks MADV_WIPEONFORK, so a forked child could repeat IDs; "
                    "the library needs Linux 4.14 or later");
  }
  value_ = new (page) std::atomic<std::uint64_t>(forked + 1);
}

Epoch::~Epoch() {
  ::munmap(value_, sizeof(*value_));
}

}  // namespace leafd::library
