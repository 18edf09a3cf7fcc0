from torch import nn
from torch.utils.cpp_extension import load_inline

SOURCE = """
#include <torch/extension.h>

__global__ void gated_silu_kernel(float *y, const float *gate, const float *up, float scale,
                                  int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        y[i] = gate[i] / (1 + expf(-gate[i])) * up[i] * scale;
}

torch::Tensor gated_silu(torch::Tensor gate, torch::Tensor up, double scale) {
    auto y = torch::empty_like(gate);
    int count = y.numel();
    gated_silu_kernel<<<(count + 255) / 256, 256>>>(
        y.data_ptr<float>(), gate.data_ptr<float>(), up.data_ptr<float>(), scale, count);
    return y;
}
"""

extension = load_inline(
    name="gated_silu",
    cpp_sources="torch::Tensor gated_silu(torch::Tensor gate, torch::Tensor up, double scale);",
    cuda_sources=SOURCE,
    functions=["gated_silu"],
)


class ModelNew(nn.Module):
    def forward(self, gate, up, scale):
        return extension.gated_silu(gate, up, scale)
