// The facts about a normalised nest from which the scheduler and codegen choose: how it falls
// into rows, along which axis it is contiguous, and how many passes over a row it needs.
#pragma once

#include "core/compiler/loops/accesses.h"

namespace fusebench {

struct NestShape {
    std::vector<int> keptAxes;
    std::vector<int> reducedAxes;
    int64_t rows = 1;   ///< The product of the kept axes.
    int64_t length = 1; ///< The product of the reduced axes.
    /// The axis along which most bytes are contiguous: the last kept or the last reduced one. -1 with no
    /// axes.
    int laneAxis = -1;

    /// For each expression: whether it varies within a row, and how many passes must end before it is known.
    std::vector<bool> variesInRow;
    std::vector<int> passesBefore;
    int passes = 1;
    bool scans = false;
    std::vector<ExprId> crosswise; ///< See Expr::isCrosswise.
    /// The kept axes that those run over: all, or in a matmul's nest its rows or its columns.
    std::vector<int> crossedAxes;

    int64_t elements() const { return rows * length; }
    bool reduces() const { return !reducedAxes.empty(); }
    /// Neighbouring threads take neighbouring rows, as in a sum over a matrix's first dimension.
    bool reducesColumns() const;
    /// Whether any thread may take any element: it is pointwise, or reduces all of them in one pass.
    bool hasNoRows() const { return !reduces() || (keptAxes.empty() && passes == 1 && !scans); }
    /// Whether a store writes every element of a row, and not one result for it.
    bool writesWholeRow(const Store& store) const;
    /// Whether a store belongs to no row, and follows the crosswise reductions.
    bool followsAllRows(const Store& store) const;
    /// Whether it writes one result for each row.
    bool writesRowResult(const Store& store) const;
    /// The axes that a store runs over, or that a reduction's result does.
    std::vector<int> axesOf(const Store& store) const;
    std::vector<int> axesOf(const Expr& reduction) const;
    /// The first pass in which its value and its address are known.
    int passOf(const Store& store) const;
    /// How many thread blocks can work without sharing a row or a 128-byte line.
    int64_t independentBlocks() const { return reducesColumns() ? ceilDivide(rows, 64) : rows; }
    /// "16384 rows of 4096", "1024 columns of 32768" or "50331648 elements".
    std::string describe() const;
};

NestShape shapeOf(const Program& program, const LoopNest& nest);

} // namespace fusebench
