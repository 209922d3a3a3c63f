// Wraps memory in a tensor that says when the last view of it is gone. tch's from_blob has no deleter.
//
// It stays clear of libtorch's dispatcher, which is slow for this, and is torn down at exit while workers may still run.

#include <ATen/ops/from_blob.h>

// In the order of KINDS in tensor.rs.
static constexpr at::ScalarType KINDS[] = {
    at::kBool,     at::kByte,  at::kChar,   at::kShort,       at::kInt,          at::kLong,          at::kHalf,
    at::kBFloat16, at::kFloat, at::kDouble, at::kComplexHalf, at::kComplexFloat, at::kComplexDouble,
};

// `release(owner)` is called exactly once, also on failure. Returns null on failure.
extern "C" at::Tensor* tch_video_adopt(void* data, const int64_t* sizes, size_t dimensions, size_t kind, void* owner,
                                       void (*release)(void*)) noexcept {
    try {
        return new at::Tensor(at::for_blob(data, at::IntArrayRef(sizes, dimensions))
                                  .context(owner, release)
                                  .options(at::TensorOptions(KINDS[kind]))
                                  .target_device(at::Device(at::kCPU))
                                  .make_tensor());
    } catch (...) {
        return nullptr;
    }
}
