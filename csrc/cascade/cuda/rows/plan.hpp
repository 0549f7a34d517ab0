// What the planners of the rows family share: segments, shared memory and copies.
#pragma once

#include "cascade/cuda/rows/arguments.h"
#include "cuda/host/launch_builder.hpp"

namespace ptwt {

struct RowsConfig {
  int lanes;
  int threads;
  int pairs;
  int tile_elements;  // of the signal, in a block
  bool comes_back;    // the kernel goes down, and then up again
};

// `scale` times the usual block, or nothing if the rows family cannot do the step at all.
std::optional<RowsConfig> rows_config(const Step& step, const DeviceLimits& limits, int lanes,
                                      int scale = 1);

// As few segments as `longest` allows, and then as short as they can be.
std::optional<RowSegments> segment_row(const Step& step, int longest, bool comes_back);

// For margins.cuh.
RowFold plan_fold(const Axis<int>& axis);
int row_table_bytes(const Step& step);

// The positions of a row that the kernel touches.
struct RowExtent {
  int begin = 0;
  int end = 0;
  // If not 0, the row has so many positions, and no gap before the next. Nothing is written beyond
  // them, and what is read there is ignored.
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

// Fills the RowsArguments of one launch. Its steps come in the order in which they stand here, with
// LaunchBuilder::bind_batch between fit() and place().
class RowPlanner {
 public:
  std::vector<LevelExtents> extents;  // from measure(); a kernel that touches more adds to them

  RowPlanner(RowsArguments& arguments, const RowsConfig& config, const Step& step, const Part& part)
      : arguments_(arguments), config_(config), step_(step), part_(part) {}

  // Cuts the row into segments, if it can, and measures their levels.
  bool measure();

  // The most rows of a block, or 0. The kernel needs `own_bytes` beside the buffers of each.
  int fit(const DeviceLimits& limits, int own_bytes = 0);

  // Places the buffers and tables of so many rows, and returns the bytes that they take.
  int place(int items);

  // Without its view.
  RowTensor copy(const Operand& operand, int level, bool is_detail = false) const;

  // A copy has all warps, unless it is given fewer.
  void set_warps(RowTensor& tensor, int warps) const;

  // For a tensor that the kernel loads, if it is dense.
  void read_ahead(RowTensor& tensor, const Operand& operand, int64 blocks,
                  const DeviceLimits& limits) const;

  int rows_per_block() const { return arguments_.batch.items_per_block * config_.lanes; }

  // Of a kernel whose template arguments begin with those of rows_down.
  template <class... More>
  std::string kernel(const std::string& name, const More&... more) const {
    return instantiate(name, step_.scalar, config_.lanes, config_.threads,
                       filter_type(step_.axes[0], config_.pairs),
                       config_.lanes == 1 && step_.geometry(0).shift % 2 != 0, more...);
  }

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
