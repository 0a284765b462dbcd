#include <cublas_v2.h>
#include <cusparse.h>

#include <algorithm>
#include <stdexcept>

#include "harness/captured_graph.hpp"
#include "harness/cuda_check.hpp"
#include "solve/library_solver.hpp"

namespace bench {
namespace {

using bench::check;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw std::runtime_error(cusparseGetErrorString(status));
}

template <class T>
DeviceMemory<T> upload(std::span<const T> values) {
  DeviceMemory<T> memory = device_memory<T>(values.size());
  check(cudaMemcpy(memory.get(), values.data(), values.size_bytes(), cudaMemcpyHostToDevice));
  check(cudaDeviceSynchronize());
  return memory;
}

constexpr int block = 256;

struct Scalars {
  double rz[2];  ///< Alternating between iterations.
  double pq, rr, alpha, minus_alpha;
};

__global__ void step_length(Scalars* scalars, int turn) {
  scalars->alpha = scalars->rz[turn] / scalars->pq;
  scalars->minus_alpha = -scalars->alpha;
}

__global__ void precondition(int rows, const double* __restrict__ inverse_diagonal,
                             const double* __restrict__ r, double* __restrict__ z) {
  const int i = blockIdx.x * block + threadIdx.x;
  if (i < rows) z[i] = inverse_diagonal[i] * r[i];
}

__global__ void next_direction(int rows, const Scalars* __restrict__ scalars, int turn,
                               const double* __restrict__ z, double* __restrict__ p) {
  const int i = blockIdx.x * block + threadIdx.x;
  if (i < rows) p[i] = z[i] + scalars->rz[1 - turn] / scalars->rz[turn] * p[i];
}

class Solver final : public LibrarySolver {
 public:
  explicit Solver(const LinearSystem& system)
      : rows_(static_cast<int>(system.right_hand_side.size())),
        offsets_(upload(system.offsets)),
        columns_(upload(system.columns)),
        values_(upload(system.values)),
        inverse_diagonal_(upload(system.inverse_diagonal)),
        b_(upload(system.right_hand_side)) {
    check(cublasCreate(&blas_));
    check(cublasSetStream(blas_, stream_.get()));
    check(cublasSetWorkspace(blas_, blas_workspace_.get(), blas_workspace_bytes));
    check(cublasSetPointerMode(blas_, CUBLAS_POINTER_MODE_DEVICE));
    check(cusparseCreate(&sparse_));
    check(cusparseSetStream(sparse_, stream_.get()));
    check(cusparseCreateCsr(&matrix_, rows_, rows_, std::ssize(system.values), offsets_.get(),
                            columns_.get(), values_.get(), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                            CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    check(cusparseCreateDnVec(&p_vector_, rows_, p_.get(), CUDA_R_64F));
    check(cusparseCreateDnVec(&q_vector_, rows_, q_.get(), CUDA_R_64F));
    std::size_t bytes = 0;
    product(cusparseSpMV_bufferSize, &bytes);
    workspace_ = device_memory<char>(std::max<std::size_t>(bytes, 1));
#if CUDART_VERSION >= 12040
    product(cusparseSpMV_preprocess, workspace_.get());
#endif
  }

  ~Solver() override {
    cusparseDestroyDnVec(q_vector_);
    cusparseDestroyDnVec(p_vector_);
    cusparseDestroySpMat(matrix_);
    cusparseDestroy(sparse_);
    cublasDestroy(blas_);
  }

  void restart() override {
    turn_ = 0;
    check(cudaMemsetAsync(x_.get(), 0, rows_ * sizeof(double), stream_.get()));
    check(cublasDcopy(blas_, rows_, b_.get(), 1, r_.get(), 1));
    precondition_into(p_);
    dot(r_, p_, scalars_.get()->rz);
    wait();
  }

  void iterate(int count) override {
    enqueue(count);
    wait();
  }

  void iterate_in_graph(int count) override {
    if (count % iterations_per_graph != 0 || turn_ != 0) {
      throw std::invalid_argument("the graph runs only whole multiples of its iterations");
    }
    if (!graph_) graph_ = capture_graph(stream_.get(), [&] { enqueue(iterations_per_graph); });
    for (int done = 0; done < count; done += iterations_per_graph) {
      check(cudaGraphLaunch(graph_.get(), stream_.get()));
    }
    wait();
  }

  std::vector<double> solution() const override {
    std::vector<double> x(rows_);
    check(cudaMemcpy(x.data(), x_.get(), rows_ * sizeof(double), cudaMemcpyDeviceToHost));
    return x;
  }

 private:
  using Vector = DeviceMemory<double>;

  /// Without a given workspace, cuBLAS may put allocations in a captured graph.
  static constexpr std::size_t blas_workspace_bytes = 32 << 20;

  void enqueue(int count) {
    Scalars* const scalars = scalars_.get();
    for (int i = 0; i < count; ++i, turn_ = 1 - turn_) {
      product(cusparseSpMV, workspace_.get());
      dot(p_, q_, &scalars->pq);
      step_length<<<1, 1, 0, stream_.get()>>>(scalars, turn_);
      check(cublasDaxpy(blas_, rows_, &scalars->alpha, p_.get(), 1, x_.get(), 1));
      check(cublasDaxpy(blas_, rows_, &scalars->minus_alpha, q_.get(), 1, r_.get(), 1));
      dot(r_, r_, &scalars->rr);
      precondition_into(z_);
      dot(r_, z_, &scalars->rz[1 - turn_]);
      next_direction<<<blocks_, block, 0, stream_.get()>>>(rows_, scalars, turn_, z_.get(),
                                                           p_.get());
    }
  }

  /// Makes one of the calls that describe q = A p.
  template <class Call, class Last>
  void product(Call call, Last last) const {
    const double one = 1, zero = 0;
    check(call(sparse_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix_, p_vector_, &zero,
               q_vector_, CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT, last));
  }

  void dot(const Vector& first, const Vector& second, double* result) const {
    check(cublasDdot(blas_, rows_, first.get(), 1, second.get(), 1, result));
  }

  void precondition_into(const Vector& z) const {
    precondition<<<blocks_, block, 0, stream_.get()>>>(rows_, inverse_diagonal_.get(), r_.get(),
                                                       z.get());
  }

  void wait() const {
    check(cudaGetLastError());
    check(cudaStreamSynchronize(stream_.get()));
  }

  [[nodiscard]] Vector zeros() const { return device_memory<double>(rows_); }

  int rows_, blocks_ = (rows_ + block - 1) / block;
  DeviceMemory<int> offsets_, columns_;
  Vector values_, inverse_diagonal_, b_;
  Vector x_ = zeros(), r_ = zeros(), z_ = zeros(), p_ = zeros(), q_ = zeros();
  DeviceMemory<Scalars> scalars_ = device_memory<Scalars>(1);
  DeviceMemory<char> workspace_{nullptr, cudaFree};
  DeviceMemory<char> blas_workspace_ = device_memory<char>(blas_workspace_bytes);
  int turn_ = 0;
  OwnedStream stream_ = make_stream();
  OwnedGraph graph_{nullptr, cudaGraphExecDestroy};
  cublasHandle_t blas_ = nullptr;
  cusparseHandle_t sparse_ = nullptr;
  cusparseSpMatDescr_t matrix_ = nullptr;
  cusparseDnVecDescr_t p_vector_ = nullptr, q_vector_ = nullptr;
};

}  // namespace

void make_library_solver(const LinearSystem& system, std::unique_ptr<LibrarySolver>& solver) {
  solver = std::make_unique<Solver>(system);
}

}  // namespace bench
