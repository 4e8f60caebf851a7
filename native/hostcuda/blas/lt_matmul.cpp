// cuBLASLt's matmul, and the choice of its one algorithm.

#include "hostcuda/blas/lt_descriptors.hpp"

namespace zdnn::hostcuda::blas {
namespace {

enum Order : int32_t { kByColumns = 0, kByRows = 1 };
enum BatchMode : int32_t { kStrided = 0, kPointerArray = 1 };
enum EpilogueBit : int32_t { kNoEpilogue = 1, kRelu = 2, kBias = 4, kGelu = 32 };

struct Algorithm {
  uint64_t unused[8];
};

struct HeuristicResult {
  Algorithm algorithm{};
  size_t workspace_bytes = 0;
  Status state = kSuccess;
  float waves = 1;
  int reserved[4]{};
};

struct Layouts {
  const MatrixLayout *a, *b, *c, *d;
};

Matrix matrix_of(const MatrixLayout& layout, int operation) {
  require_support(layout.order == kByColumns || layout.order == kByRows, "tiled matrix orders");
  require_support(layout.plane_offset == 0, "planar complex matrices");
  require(layout.batch_mode == kStrided || layout.batch_mode == kPointerArray, "a known batch mode");
  Matrix matrix = layout.order == kByRows ? transposed(column_major(layout.type, nullptr, layout.columns,
                                                                    layout.rows, layout.leading_dimension))
                                          : column_major(layout.type, nullptr, layout.rows, layout.columns,
                                                         layout.leading_dimension);
  matrix.batch_stride = layout.batch_stride;
  matrix.is_pointer_array = layout.batch_mode == kPointerArray;
  return transposes(operation) ? transposed(matrix) : matrix;
}

void add_epilogue(Product& product, const MatmulOptions& options) {
  if (options.epilogue == kNoEpilogue) return;
  const int32_t activation = options.epilogue & ~kBias;
  require_support(options.epilogue == kBias || activation == kRelu || activation == kGelu,
                  "epilogues but bias, ReLU and GELU");
  if (activation == kRelu) product.activation = Activation::kRelu;
  if (activation == kGelu) product.activation = Activation::kGelu;
  if (!(options.epilogue & kBias)) return;
  const bool is_like_result = options.bias_type == MatmulOptions::kLikeTheResult;
  const Type type = is_like_result ? product.d.type : static_cast<Type>(options.bias_type);
  require_support(type == product.d.type || type == kFloat, "bias of this type");
  product.bias = {type, options.bias, product.d.rows, 1, 1, 1, options.bias_batch_stride};
}

// The product without its data and scalars. Throws unless it is valid and served.
Product describe_product(const void* handle, const MatmulOptions* options, const Layouts& layouts) {
  require_handle(handle);
  require(options && layouts.a && layouts.b && layouts.c && layouts.d, "all of its descriptors");
  require_support(options->unserved == 0, "scales, maxima or auxiliary results in a matmul");
  require_support(options->fill_mode == MatmulOptions{}.fill_mode, "triangular results");
  require_support(options->pointer_mode == 0 || options->pointer_mode == 1, "vectors of alpha or beta");
  Product product;
  product.a = matrix_of(*layouts.a, options->a_operation);
  product.b = matrix_of(*layouts.b, options->b_operation);
  product.c = matrix_of(*layouts.c, options->c_operation);
  product.d = matrix_of(*layouts.d, 0);
  product.batch = layouts.d->batch;
  require(layouts.a->batch == product.batch && layouts.b->batch == product.batch &&
              layouts.c->batch == product.batch,
          "one batch count for all four matrices");
  const Type sums = type_of_sums(options->compute_type);
  check_types(product, sums);
  require_support(options->scale_type == sums, "alpha and beta of another type than the sums");
  check_shapes(product);
  add_epilogue(product, *options);
  return product;
}

}  // namespace

extern "C" {

Status cublasLtMatmul(const void* handle, const MatmulOptions* options, const void* alpha, const void* a,
                      const MatrixLayout* a_layout, const void* b, const MatrixLayout* b_layout,
                      const void* beta, const void* c, const MatrixLayout* c_layout, void* d,
                      const MatrixLayout* d_layout, const Algorithm*, void* /*workspace*/, size_t,
                      Stream* stream) {
  return guarded(__func__, [&] {
    Product product = describe_product(handle, options, {a_layout, b_layout, c_layout, d_layout});
    require(product.bias.data || !(options->epilogue & kBias), "a pointer to the bias");
    product.a.data = a;
    product.b.data = b;
    product.c.data = c;
    product.d.data = d;
    product.alpha = read_scalar(options->scale_type, alpha);
    product.beta = read_scalar(options->scale_type, beta);
    compute("cublasLtMatmul", stream, product);
  });
}

Status cublasLtMatmulAlgoGetHeuristic(const void* handle, const MatmulOptions* options, const MatrixLayout* a,
                                      const MatrixLayout* b, const MatrixLayout* c, const MatrixLayout* d,
                                      const void* /*preference*/, int capacity, HeuristicResult* results,
                                      int* count) {
  return guarded(__func__, [&] {
    require(capacity > 0 && results && count, "room for a result");
    *count = 0;
    describe_product(handle, options, {a, b, c, d});
    results[(*count)++] = {};
  });
}

Status cublasLtMatmulAlgoCheck(const void* handle, const MatmulOptions* options, const MatrixLayout* a,
                               const MatrixLayout* b, const MatrixLayout* c, const MatrixLayout* d,
                               const Algorithm*, HeuristicResult* result) {
  return guarded(__func__, [&] {
    require(result, "room for a result");
    describe_product(handle, options, {a, b, c, d});
    *result = {};
  });
}

}  // extern "C"
}  // namespace zdnn::hostcuda::blas
