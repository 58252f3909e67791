// What both matmul templates share: their operands, and the epilogue that a warp runs over a patch of the
// result.
#pragma once

#include "core/compiler/codegen/cuda_routine_writer.h"

namespace fusebench {

/// The parts of a matmul's nest that come before its epilogue.
struct Product {
    std::array<const Expr*, 2> factors{}; ///< The loads of a and b.
    ExprId sum = 0;
    /// The result in 16 bits, unless more than a bias comes between the sum and that.
    std::optional<ExprId> rounded;
    const Expr* bias = nullptr;

    explicit Product(const LoopNest& nest);

    bool liesAlongSum(int side) const { return factors.at(side)->index.coefficient(sumAxis) == 1; }
    /// In elements, between an operand's lines.
    int64_t lineStride(int side) const;
};

/// A tile of f32 sums in shared memory, whose rows are padded so that they begin in different banks.
inline int64_t bytesOfSums(const Config& config) {
    return 4 * config["BLOCK_M"] * (config["BLOCK_N"] + 8);
}

class TemplateWriter : protected CudaRoutineWriter {
protected:
    /// The epilogue has `warps`, which take the patches of a tile in turn.
    TemplateWriter(const KernelSpec& given, const Config& chosen, int64_t warps);

    /// The constants, and the types A and B.
    void writeHead(int64_t threads, int64_t blockK, int64_t stepsInFlight);
    /// The body of a function of PATCH, whose load() gives the elements of `given`.
    void writeEpilogue(ExprId given);
    /// Likewise. It asks the L2 cache for what that one loads.
    void writePrefetch(ExprId given);
    /// All warps run the epilogue over SUMS, the tile at BATCH, FIRST_ROW and FIRST_COLUMN.
    void writeEpilogueOfTile();
    /// The address of an operand's matrix in BATCH.
    std::string matrix(int side);

    const Config& config;
    const Sizes& axes;
    const Product product;
    const int64_t patchColumns;
    const int64_t patchRows;

private:
    /// The conditions that some tile fails, for a row and a column of the result.
    std::string bounds(const std::string& row, const std::string& column) const;
    Pass passAfter(ExprId given) const;
    void declareSums(const char* extent, const char* position);
    void storeRowSums();
    void storeColumnSums();
};

} // namespace fusebench
