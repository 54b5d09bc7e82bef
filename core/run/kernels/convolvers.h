#pragma once

// The fast forms that make_convolver chooses from. Each is null for a shape it does not take.

#include "core/run/kernels/convolution.h"

namespace bitpress::kernels {

std::unique_ptr<Convolver> make_depthwise_convolver(const Convolution& shape,
                                                    const InputFormat& format);
std::unique_ptr<Convolver> make_winograd_convolver(const Convolution& shape,
                                                   const InputFormat& format);
std::unique_ptr<Convolver> make_dense_convolver(const Convolution& shape,
                                                const InputFormat& format);

}  // namespace bitpress::kernels
