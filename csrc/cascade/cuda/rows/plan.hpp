// What the planners of rows, features and shrink share: segments, shared memory and copies.
// arguments.h describes the family.
#pragma once

#include "cascade/cuda/rows/arguments.h"
#include "cuda/host/launch_builder.hpp"

namespace ptwt {

// The shape of a block, before anything is known about its rows.
struct RowsConfig {
  int lanes;
  int threads;
  int pairs;          // in a chunk
  int tile_elements;  // how many elements of the signal a block aims to hold
  bool comes_back;    // the kernel goes down and then up again, as that of shrink does
  bool is_dense;      // the kernel is that of dense rows, whose chunks depend on the level
};

// Returns a block `scale` times the usual size, or nothing if the family cannot do the step at all.
std::optional<RowsConfig> rows_config(const Step& step, const DeviceLimits& limits, int lanes,
                                      int scale = 1);

// Cuts the step's rows into as few segments of up to `longest` samples as it can, and then makes
// them as short as it can. A row that is at most a quarter longer stays whole. Returns nothing if
// the halos would be too large.
std::optional<RowSegments> segment_row(const Step& step, int longest, bool comes_back);

// Describes the fold of one level as runs, for margins.cuh.
RowFold plan_fold(const Axis<int>& axis);

// The shared memory that the tables of margins.cuh take.
int row_table_bytes(const Step& step);

// The positions of a row that the kernel reads or writes, from `begin` up to `end`.
struct RowExtent {
  int begin = 0;
  int end = 0;
  // If this is not 0, a row owns only this many positions, and the next row follows without a gap.
  // The kernel writes nothing beyond them, and ignores what it reads there.
  int held = 0;

  void cover(int first, int count) {
    begin = lesser(begin, first);
    end = greater(end, first + count);
  }
};

struct LevelExtents {
  RowExtent approximation;
  RowExtent detail;
};

// Fills the RowsArguments of one launch. Call measure(), fit(), LaunchBuilder::bind_batch() and
// place() in that order, and then bind() for each tensor.
class RowPlanner {
 public:
  // measure() sets these, by level. The planner of a kernel that touches more adds to them.
  std::vector<LevelExtents> extents;

  RowPlanner(RowsArguments& arguments, const RowsConfig& config, const Step& step, const Part& part)
      : arguments_(arguments), config_(config), step_(step), part_(part) {}

  // Cuts the rows into segments and measures their levels. Returns false if they cannot be cut.
  bool measure();

  // Returns the most rows that a block should take, or 0 if not even one fits. For each row the
  // kernel needs `own_bytes` beside its buffers.
  int fit(const DeviceLimits& limits, int own_bytes = 0);

  // Places the buffers and tables for `items` rows, and returns the bytes that they take.
  int place(int items);

  // Chooses how a tensor is copied. The caller still has to bind the result's view.
  RowTensor copy(const Operand& operand, int level, bool is_detail = false) const;

  // Sets how many warps share a copy. copy() gives it all of them.
  void set_warps(RowTensor& tensor, int warps) const;

  // Lets blocks prefetch a later block's part of a tensor that they load, if it is dense.
  void read_ahead(RowTensor& tensor, const Operand& operand, int64 blocks,
                  const DeviceLimits& limits) const;

  int rows_per_block() const { return arguments_.batch.items_per_block * config_.lanes; }

  // Spells the instantiation of a kernel whose template arguments begin as those of rows_up do.
  template <class... More>
  std::string kernel(const std::string& name, const More&... more) const {
    return instantiate(name, step_.scalar, config_.lanes, config_.threads,
                       filter_type(step_.axes[0], config_.pairs),
                       config_.lanes == 1 && step_.geometry(0).shift % 2 != 0, more...);
  }

  // Plans the copy of a tensor, and binds its view.
  template <class Builder>
  void bind(Builder& builder, RowTensor& tensor, const Operand& operand, int level,
            bool is_detail = false) const {
    tensor = copy(operand, level, is_detail);
    builder.bind(tensor.view, operand, tensor.is_vectorised ? vector() : 1);
  }

  std::string summary() const;

 private:
  int vector() const { return kRowVectorBytes / real_bytes(step_.scalar); }
  int buffer_bytes(int items);

  RowsArguments& arguments_;
  const RowsConfig& config_;
  const Step& step_;
  const Part& part_;
};

}  // namespace ptwt
