#include "ops/copy.hpp"

#include "plan/builder.hpp"

namespace zdnn {

void lower(const CopyProblem& problem, PlanBuilder& builder) {
  using P = CopyProblem;
  // With alpha 0 the source is not read, so this scales dst even when src holds NaN.
  const Expr src =
      problem.blend.alpha.kind == Factor::zero ? Expr(0.0) : Expr(builder.external(P::kSrc, problem.src));
  builder.store(builder.blended(builder.external(P::kDst, problem.dst), problem.blend, P::kAlpha), src);
}

void lower(const DownloadProblem& problem, PlanBuilder& builder) {
  using P = DownloadProblem;
  const Layout bytes = Layout::packed(DataType::u8, {problem.bytes});
  builder.kernel(
      "download", {reads(builder.external(P::kSrc, bytes)), writes(builder.by_value(P::kHost, bytes))},
      [problem](KernelArgs args) { std::memcpy(args.get<char>(1), args.get<char>(0), problem.bytes); });
}

}  // namespace zdnn
