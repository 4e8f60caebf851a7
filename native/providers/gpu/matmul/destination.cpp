#include "providers/gpu/matmul/destination.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace zdnn::gpu {
namespace {

int stored_type(DataType type) { return static_cast<int>(type); }

// Takes a tail apart into a Destination's.
class TailMatcher {
 public:
  TailMatcher(const PlanBuilder& builder, const Output& output, FunctionRef<Tensor(const Tensor&)> as_result)
      : builder_(builder), output_(output), as_result_(as_result), found_{as_result(output.tensor)} {}

  std::optional<Destination> match() {
    if (!is_kernel_type(output_.tensor.type())) return std::nullopt;
    found_.has_tail = !output_.is_plain();
    Expr sum = without_cast(output_.tail, output_.tensor.type());
    if ((sum->op == Op::max || sum->op == Op::max_or_nan) && sum->operands[1]->op == Op::constant) {
      found_.floor_kind = sum->op == Op::max ? kFloorReplacesNan : kFloorKeepsNan;
      found_.floor = static_cast<float>(sum->operands[1]->value);
      if (std::isnan(found_.floor)) return std::nullopt;
      // Rounding and a floor of zero give the same in either order.
      sum = without_cast(sum->operands[0], found_.floor == 0 ? output_.tensor.type() : DataType::f32);
    }
    if (!take_terms(sum) || !has_product_) return std::nullopt;
    return found_;
  }

 private:
  // The kernels compute in f32, so a cast to that changes nothing either.
  static Expr without_cast(const Expr& value, DataType type) {
    const bool is_idle = value->op == Op::cast && (value->type == type || value->type == DataType::f32);
    return is_idle ? without_cast(value->operands[0], type) : value;
  }

  bool take_terms(const Expr& sum) {
    const Expr term = without_cast(sum, DataType::f32);
    if (term->op == Op::add) return take_terms(term->operands[0]) && take_terms(term->operands[1]);
    if (term->op != Op::mul) return take_bias(term) || take_scaled(term, 1.0);
    const int factor = float_argument(builder_, term->operands[1]) ? 1 : 0;
    return float_argument(builder_, term->operands[factor]) &&
           take_scaled(term->operands[1 - factor], term->operands[factor]);
  }

  bool take_scaled(const Expr& value, const Expr& factor) {
    const bool is_rounded = value->op == Op::cast && is_kernel_type(value->type);
    if ((is_rounded ? value->operands[0] : value)->op == Op::result) {
      if (is_rounded) found_.product_type = value->type;
      found_.alpha = factor;
      return !std::exchange(has_product_, true);
    }
    if (found_.residual || !is_on_device(value) || !value->tensor.layout.matches(output_.tensor.layout))
      return false;
    // Only the thread that writes an element may read its old value.
    if (value->tensor.buffer == output_.tensor.buffer && !value->tensor.same_view(output_.tensor))
      return false;
    found_.residual = as_result_(value->tensor);
    found_.beta = factor;
    return true;
  }

  bool take_bias(const Expr& value) {
    if (found_.bias || !is_on_device(value) || value->tensor.rank() != output_.tensor.rank()) return false;
    // A bias is read by other blocks than the one that overwrites it.
    if (value->tensor.buffer == output_.tensor.buffer) return false;
    const Tensor bias = as_result_(value->tensor.broadcast(output_.tensor.dims()));
    for (int axis = kOuterAxis; axis < kLastAxis; ++axis) {
      if (stride_of(bias, axis) != 0) return false;
    }
    found_.bias = bias;
    return true;
  }

  bool is_on_device(const Expr& value) const {
    return value->op == Op::load && is_kernel_type(value->tensor.type()) &&
           !builder_.is_by_value(value->tensor);
  }

  const PlanBuilder& builder_;
  const Output& output_;
  FunctionRef<Tensor(const Tensor&)> as_result_;
  Destination found_;
  bool has_product_ = false;
};

// Whether the rows' fastest axis has a smaller stride than the columns.
bool runs_along_rows(const Tensor& tensor) {
  if (tensor.dims()[kLastAxis] == 1) return true;
  for (int axis = kLastAxis - 1; axis >= kOuterAxis; --axis) {
    if (tensor.dims()[axis] > 1)
      return std::abs(stride_of(tensor, axis)) < std::abs(stride_of(tensor, kLastAxis));
  }
  return false;
}

bool has_runs(const Tensor& tensor, const Dims& axes, int length) {
  Dims run_axes;
  int64_t run = 1;
  for (int i = axes.size() - 1; i >= 0 && run % length != 0; --i) {
    if (tensor.dims()[axes[i]] > 1 && stride_of(tensor, axes[i]) != run) return false;
    run *= tensor.dims()[axes[i]];
    run_axes.push_back(axes[i]);
  }
  return run % length == 0 && is_aligned_apart_from(tensor, run_axes, length);
}

}  // namespace

bool is_aligned_apart_from(const Tensor& tensor, const Dims& axes, int64_t elements) {
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (std::count(axes.begin(), axes.end(), axis) == 0 && stride_of(tensor, axis) % elements != 0)
      return false;
  }
  return tensor.offset % (elements * size_of(tensor.type())) == 0;
}

void produce_product(PlanBuilder& builder, const Output& output, FunctionRef<Tensor(const Tensor&)> as_result,
                     FunctionRef<void(const Destination&)> compute) {
  if (const auto fused = TailMatcher(builder, output, as_result).match()) return compute(*fused);
  builder.produce(output, output.tensor.layout.compact(DataType::f32),
                  [&](const Tensor& sums) { compute({as_result(sums)}); });
}

int run_length(const Destination& destination, const Dims& axes) {
  for (const int length : {8, 4}) {
    const bool suits_residual = !destination.residual || has_runs(destination.residual, axes, length);
    if (has_runs(destination.tensor, axes, length) && suits_residual) return length;
  }
  return 1;
}

Result result_for(const Destination& destination) {
  const Tensor& tensor = destination.tensor;
  Result result{};
  for (int i = 0; i < kSpatialAxes; ++i) {
    const int size = narrow(tensor.dims()[kFirstSpatial + i]);
    result.axes[i] = {divisor(size), 1, size, stride_of(tensor, kFirstSpatial + i)};
  }
  result.outer_stride = stride_of(tensor, kOuterAxis);
  result.column_stride = stride_of(tensor, kLastAxis);
  result.rows = narrow(tensor.dims().slice(kOuterAxis, kLastAxis).product());
  result.columns = narrow(tensor.dims()[kLastAxis]);
  result.type = stored_type(tensor.type());
  result.runs_along_rows = runs_along_rows(tensor);
  const Dims row_axes = Dims::iota(kLastAxis).from(kOuterAxis);
  result.run_length = run_length(destination, result.runs_along_rows ? row_axes : Dims{kLastAxis});

  result.has_tail = destination.has_tail;
  result.has_residual = bool(destination.residual);
  result.floor_kind = destination.floor_kind;
  result.floor = destination.floor;
  result.product_type = stored_type(destination.product_type);
  result.has_bias = bool(destination.bias);
  for (int axis : {kOuterBatch, kInnerBatch}) {
    result.batch_strides[axis] = stride_of(tensor, axis);
    if (destination.bias) result.bias_batch_strides[axis] = stride_of(destination.bias, axis);
  }
  if (destination.bias) {
    result.bias_type = stored_type(destination.bias.type());
    result.bias_stride = stride_of(destination.bias, kLastAxis);
  }
  return result;
}

std::vector<Argument> with_destination(const PlanBuilder& builder, std::vector<Argument> arguments,
                                       const Destination& destination, const Result& result) {
  const int64_t alignment =
      std::min<int64_t>(size_of(destination.tensor.type()) * result.run_length, kChunkBytes);
  const Use residual = destination.residual ? aligned(reads(destination.residual), alignment) : reads({});
  arguments.insert(arguments.end(), {aligned(writes(destination.tensor), alignment), residual,
                                     reads(destination.bias), *float_argument(builder, destination.alpha),
                                     *float_argument(builder, destination.beta), fixed(result)});
  return arguments;
}

Tensor partial_sums_for(PlanBuilder& builder, const Destination& destination, const Result& result,
                        int64_t slices) {
  const Dims& dims = destination.tensor.dims();
  return builder.temporary(Layout::packed(DataType::f32, {slices, dims[kOuterBatch], dims[kInnerBatch],
                                                          result.rows, round_up(result.columns, 4)}));
}

void sum_slices(PlanBuilder& builder, const std::string& name, const Tensor& partial_sums,
                const Destination& destination, const Result& result) {
  const Dims& dims = destination.tensor.dims();
  const int slices = narrow(partial_sums.dims()[0]), pitch = narrow(partial_sums.dims().back());
  constexpr int kManySlices = 24;
  const int rows = slices < kManySlices ? 32 : 8, columns = slices < kManySlices ? 32 : 16;
  const int64_t across = ceil_div(result.columns, columns), down = ceil_div(result.rows, rows);
  const Grid grid{divisor(across), divisor(down), divisor(dims[kInnerBatch]), divisor(dims[kOuterBatch]),
                  divisor(1)};
  const int64_t blocks = across * down * dims[kOuterBatch] * dims[kInnerBatch];
  const Kernel& kernel =
      Kernel::shipped("sum_slices_" + std::to_string(rows) + "x" + std::to_string(columns));
  launch(builder, name, {kernel, {blocks, 1, 1}, kSummingThreads},
         with_destination(builder, {reads(partial_sums), fixed(slices), fixed(pitch), fixed(grid)},
                          destination, result));
}

}  // namespace zdnn::gpu
