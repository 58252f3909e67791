class GraphModule(torch.nn.Module):
    def forward(self, primals_1: "f32[1024, 1024]", primals_2: "f32[1024, 1024]", primals_3: "f32[1024]"):
        # File: model.py:7 in rms_norm, code: total = x + residual
        add: "f32[1024, 1024]" = torch.ops.aten.add.Tensor(primals_1, primals_2);  primals_1 = primals_2 = None

        # File: model.py:8 in rms_norm, code: normed = total * torch.rsqrt(total.square().mean(-1, keepdim=True) + 1e-6)
        pow_1: "f32[1024, 1024]" = torch.ops.aten.pow.Tensor_Scalar(add, 2)
        mean: "f32[1024, 1]" = torch.ops.aten.mean.dim(pow_1, [-1], True);  pow_1 = None
        add_1: "f32[1024, 1]" = torch.ops.aten.add.Tensor(mean, 1e-06);  mean = None
        rsqrt: "f32[1024, 1]" = torch.ops.aten.rsqrt.default(add_1);  add_1 = None
        mul: "f32[1024, 1024]" = torch.ops.aten.mul.Tensor(add, rsqrt)

        # File: model.py:9 in rms_norm, code: return normed * weight
        mul_1: "f32[1024, 1024]" = torch.ops.aten.mul.Tensor(mul, primals_3);  mul = None
        return (mul_1, primals_3, add, rsqrt)
