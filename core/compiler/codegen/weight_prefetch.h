// A matmul of few rows, written as sums, asks for its first weights before the earlier launch has ended.
#pragma once

#include "core/compiler/codegen/expression_writer.h"
#include "core/compiler/codegen/generate.h"

namespace fusebench {

/// The loads of whole rows of the graph's inputs. None unless the kernel only sums, and may start early.
std::vector<Expr> findWeights(const KernelSpec& kernel, const std::vector<Pass>& passes);

/// The first thread of each row asks for that row of each weight, for as many rows as `mostBytes` hold.
void prefetchWeights(const KernelSpec& kernel, const std::vector<Expr>& weights, const char* block,
                     int64_t mostBytes, CodeWriter& code, ExpressionWriter& expressions);

} // namespace fusebench
