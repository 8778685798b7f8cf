// The rows of word types, kept from one call to the next. Its callers hold the GIL, which is its
// lock: one of its own could be left held by a fork.
#pragma once

#include <unordered_map>

#include "simd/prelude.hpp"

namespace nsr {

// Rows are only ever added to a table, so one that a thread has found stays as it is. When the
// table is full a new one takes its place, and frequent words soon return.
class TypeCache {
  struct Table {
    // The memory is not touched, and so not taken, before a row is written.
    Table(size_t capacity, size_t width)
        : capacity(capacity), values(AlignedAllocator<float>().allocate(capacity * width)) {}
    Table(const Table&) = delete;
    ~Table() { AlignedAllocator<float>().deallocate(values, 0); }

    const size_t capacity;
    float* const values;
    size_t used = 0;
    std::unordered_map<uint64_t, int64_t> rows;
  };

 public:
  // Rows of a table for some keys. Those of the `missing` keys are the holder's to fill.
  struct Lease {
    // Lets later calls find those rows, now that they are filled.
    void publish() const {
      for (const size_t k : missing) table->rows.emplace(keys[k], rows[k]);
    }

    std::shared_ptr<Table> table;
    std::vector<uint64_t> keys;
    std::vector<int64_t> rows;
    std::vector<size_t> missing;
  };

  TypeCache(size_t max_bytes, size_t width)
      : capacity_(max_bytes / sizeof(float) / width),
        width_(width),
        table_(std::make_shared<Table>(capacity_, width)) {}

  Lease lease(std::vector<uint64_t> keys) {
    Lease lease{table_, std::move(keys), {}, {}};
    lease.rows.reserve(lease.keys.size());
    for (size_t k = 0; k < lease.keys.size(); ++k) {
      const auto found = table_->rows.find(lease.keys[k]);
      if (found == table_->rows.end()) lease.missing.push_back(k);
      lease.rows.push_back(found == table_->rows.end() ? table_->used++ : found->second);
    }
    if (table_->used <= table_->capacity) return lease;
    table_ = std::make_shared<Table>(std::max(capacity_, lease.keys.size()), width_);
    return this->lease(std::move(lease.keys));
  }

  size_t size() const { return table_->used; }

 private:
  size_t capacity_, width_;
  std::shared_ptr<Table> table_;
};

}  // namespace nsr
