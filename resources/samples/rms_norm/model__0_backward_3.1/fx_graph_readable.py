class GraphModule(torch.nn.Module):
    def forward(self, primals_3: "f32[1024]", add: "f32[1024, 1024]", rsqrt: "f32[1024, 1]", tangents_1: "f32[1024, 1024]"):
        # File: model.py:8 in rms_norm, code: normed = total * torch.rsqrt(total.square().mean(-1, keepdim=True) + 1e-6)
        mul: "f32[1024, 1024]" = torch.ops.aten.mul.Tensor(add, rsqrt)

        # File: model.py:9 in rms_norm, code: return normed * weight
        mul_2: "f32[1024, 1024]" = torch.ops.aten.mul.Tensor(tangents_1, mul);  mul = None
        mul_3: "f32[1024, 1024]" = torch.ops.aten.mul.Tensor(tangents_1, primals_3);  tangents_1 = primals_3 = None
        sum_1: "f32[1, 1024]" = torch.ops.aten.sum.dim_IntList(mul_2, [0], True);  mul_2 = None
        view: "f32[1024]" = torch.ops.aten.view.default(sum_1, [1024]);  sum_1 = None

        # File: model.py:8 in rms_norm, code: normed = total * torch.rsqrt(total.square().mean(-1, keepdim=True) + 1e-6)
        mul_4: "f32[1024, 1024]" = torch.ops.aten.mul.Tensor(mul_3, add)
        mul_5: "f32[1024, 1024]" = torch.ops.aten.mul.Tensor(mul_3, rsqrt);  mul_3 = None
        sum_2: "f32[1024, 1]" = torch.ops.aten.sum.dim_IntList(mul_4, [1], True);  mul_4 = None
        pow_2: "f32[1024, 1]" = torch.ops.aten.pow.Tensor_Scalar(rsqrt, 3);  rsqrt = None
        mul_6: "f32[1024, 1]" = torch.ops.aten.mul.Scalar(sum_2, -0.5);  sum_2 = None
        mul_7: "f32[1024, 1]" = torch.ops.aten.mul.Tensor(mul_6, pow_2);  mul_6 = pow_2 = None
        expand: "f32[1024, 1024]" = torch.ops.aten.expand.default(mul_7, [1024, 1024]);  mul_7 = None
        div: "f32[1024, 1024]" = torch.ops.aten.div.Scalar(expand, 1024);  expand = None
        pow_3: "f32[1024, 1024]" = torch.ops.aten.pow.Tensor_Scalar(add, 1.0);  add = None
        mul_8: "f32[1024, 1024]" = torch.ops.aten.mul.Scalar(pow_3, 2.0);  pow_3 = None
        mul_9: "f32[1024, 1024]" = torch.ops.aten.mul.Tensor(div, mul_8);  div = mul_8 = None
        add_2: "f32[1024, 1024]" = torch.ops.aten.add.Tensor(mul_5, mul_9);  mul_5 = mul_9 = None
        return (add_2, add_2, view)
