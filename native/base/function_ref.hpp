#pragma once

#include <type_traits>
#include <utility>

namespace zdnn {

// A callable parameter that neither owns nor allocates. It must not outlive the callable.
template <class Signature>
class FunctionRef;

template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class F, std::enable_if_t<std::is_invocable_r_v<Result, const F&, Args...>, int> = 0>
  FunctionRef(const F& function)
      : function_(&function), call_([](const void* erased, Args... args) -> Result {
          return (*static_cast<const F*>(erased))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(function_, std::forward<Args>(args)...); }

 private:
  const void* function_;
  Result (*call_)(const void*, Args...);
};

}  // namespace zdnn
