// Wraps memory in a tensor that says when the last view of it is gone. tch's from_blob has no deleter.

#include <ATen/ops/from_blob.h>

// `release(owner)` is called exactly once, also on failure. Returns null on failure.
extern "C" at::Tensor* tch_video_adopt(void* data, const int64_t* sizes, size_t dimensions, const at::Tensor* like,
                                       void* owner, void (*release)(void*)) noexcept {
    try {
        std::shared_ptr<void> held(owner, release);
        return new at::Tensor(at::from_blob(data, at::IntArrayRef(sizes, dimensions), [held](void*) {}, like->options()));
    } catch (...) {
        return nullptr;
    }
}
