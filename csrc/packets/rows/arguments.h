// The parameter structs of packet_rows.cuh.
#pragma once

#include "cascade/cuda/rows/arguments.h"

namespace ptwt {

// One of the three nested loops of a copy between global and shared memory.
struct CopyLoop {
  Divisor count;
  unsigned global_stride;
  int shared_stride;
};

// The innermost loop is a *run*, which a group of threads shares.
struct StackCopy {
  View<int, 1> view;
  CopyLoop outer;
  CopyLoop middle;
  CopyLoop run;
  int log_group;
  bool is_vectorised;    // a run is contiguous, and its strides and count are those of vectors
  bool runs_over_items;  // else the outer loop does
};

// Row (item << level) + index holds the band with that index. Level 0 is the signal.
struct PacketLevel {
  RowBuffer approximation_buffer;  // all rows; RowMargins knows it by this name
  Axis<int> axis;                  // of a row, as the input of the next level
  Divisor chunks;                  // per row, between this level and the next
};

struct PacketRowsArguments {
  Batch batch;
  StackCopy signal;
  StackCopy bands;
  TapView taps;
  int levels;
  int tables_offset;  // as for rows
  int by_frequency;   // 1 or 0
  int first_parity;   // 1 if the signal's high-pass child comes first
  PacketLevel level[kMaxFusedLevels + 1];
  RowFold fold[kMaxFusedLevels];  // going up, onto each level but the last
};

}  // namespace ptwt
