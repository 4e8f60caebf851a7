// A provider turns work into steps. An engine has an ordered list of providers, and PlanBuilder::offer gives
// each piece of work to the first one that takes it.
//
// A piece of work is a struct with a `static constexpr char kName[]`. If taking it gives something back, the
// struct names that type `Result`.
#pragma once

#include <string>
#include <type_traits>
#include <unordered_map>
#include <variant>

namespace zdnn {

class PlanBuilder;

struct Done {};

// A provider that declines must have added no step.
struct Declined {
  std::string reason;
};

template <class Work, class = void>
struct ResultOf {
  using Type = Done;
};

template <class Work>
struct ResultOf<Work, std::void_t<typename Work::Result>> {
  using Type = typename Work::Result;
};

template <class Result = Done>
using Answer = std::variant<Result, Declined>;

template <class Work>
using Taker = Answer<typename ResultOf<Work>::Type> (*)(PlanBuilder&, const Work&);

class Provider {
 public:
  explicit Provider(const char* name) : name_(name) {}
  virtual ~Provider() = default;

  const char* name() const { return name_; }

  // Has `taker` answer for its kind of work.
  template <class Work>
  void add(Answer<typename ResultOf<Work>::Type> (*taker)(PlanBuilder&, const Work&)) {
    takers_[Work::kName] = reinterpret_cast<AnyTaker>(taker);
  }

  // Null for work that this provider does not know.
  template <class Work>
  Taker<Work> taker() const {
    const auto found = takers_.find(Work::kName);
    return found == takers_.end() ? nullptr : reinterpret_cast<Taker<Work>>(found->second);
  }

 private:
  using AnyTaker = void (*)();

  const char* name_;
  std::unordered_map<const void*, AnyTaker> takers_;  // By the address of the work's name.
};

}  // namespace zdnn
