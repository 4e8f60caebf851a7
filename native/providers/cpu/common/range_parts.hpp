#pragma once

#include "ops/window.hpp"

namespace zdnn {

// A range in parts of nearly equal length. The cuts fall on multiples of `unit` from its beginning.
class Cuts {
 public:
  // As few parts as keep each within `longest`, which is a multiple of `unit`.
  Cuts(Range whole, int64_t longest, int64_t unit)
      : whole_(whole),
        unit_(unit),
        units_(ceil_div(whole.size(), unit)),
        count_(ceil_div(whole.size(), longest)) {}
  static Cuts into(Range whole, int64_t count, int64_t unit) {
    Cuts cuts(whole, unit, unit);
    cuts.count_ = count;
    return cuts;
  }

  int64_t count() const { return count_; }
  // A multiple of the unit that no part exceeds.
  int64_t longest() const { return ceil_div(units_, count_) * unit_; }
  Range operator[](int64_t part) const { return {cut(part), cut(part + 1)}; }

 private:
  int64_t cut(int64_t part) const {
    return std::min(whole_.end, whole_.begin + units_ * part / count_ * unit_);
  }

  Range whole_;
  int64_t unit_, units_, count_;
};

}  // namespace zdnn
