// Where a block of strips puts its results, and the copy from the staging. arguments.h describes
// the family.
#pragma once

#include "cascade/cuda/strips/strip.cuh"

namespace ptwt {

// One element of a result, from which a thread reaches the rows and columns after it. It lies in
// the staging if kIsStaged, and else in global memory.
template <class T, int kLanes, bool kIsStaged>
class Spot {
 public:
  // The row and the column count from the corner.
  PTWT_INLINE Spot(const StripsArguments& arguments, int item, int number, int row, int column,
                   int lane) {
    const Corner& corner = corner_of(item, number);
    if constexpr (kIsStaged) {
      row_bytes_ = corner.pitch;
      column_bytes_ = kLanes * sizeof(T);
      address_ = shared_memory() +
                 (corner.staging + row * corner.pitch + (column * kLanes + lane) * int{sizeof(T)});
    } else {
      const StripTensor& tensor = arguments.tensor[number];
      row_bytes_ = tensor.row_bytes;
      column_bytes_ = tensor.column_bytes;
      address_ = opaque(corner.address + (int64{row} * row_bytes_ + int64{column} * column_bytes_ +
                                          int64{lane} * tensor.lane_bytes));
    }
  }

  PTWT_INLINE T* at(unsigned row, unsigned column) const {
    if (kIsStaged)
      return reinterpret_cast<T*>(address_ + row * row_bytes_ + column * column_bytes_);
    return reinterpret_cast<T*>(address_ + uint64{row} * row_bytes_ +
                                uint64{column} * column_bytes_);
  }

 private:
  char* address_;
  unsigned row_bytes_;
  unsigned column_bytes_;
};

// Copies the part of a run that belongs to one of `teams` teams. The run has whole vectors from
// byte `head` up to `end`, and a few *loose* Units before and after them.
template <class Unit>
PTWT_INLINE void copy_run(char* to, const char* from, int bytes, int team, int teams) {
  constexpr int kUnits = kStagedVectorBytes / sizeof(Unit);
  const auto low_bits = static_cast<unsigned>(reinterpret_cast<uint64>(to));
  const int member = static_cast<unsigned>(thread_index()) % kStagingTeam;
  const int head = lesser<int>(-low_bits % kStagedVectorBytes, bytes);
  const int end = head + ((bytes - head) & -kStagedVectorBytes);

  // In team 0, the first kUnits threads copy the loose Units before the vectors, and the next
  // kUnits those after them.
  const bool is_before = member < kUnits;
  const int loose = member * int{sizeof(Unit)} + (is_before ? 0 : end - kStagedVectorBytes);
  if (team == 0 && loose < (is_before ? head : bytes)) {
    using Loose = Vector<Unit, 1>;
    *reinterpret_cast<Loose*>(to + loose) = *reinterpret_cast<const Loose*>(from + loose);
  }
  if (end == head) return;

  // The vectors are counted from the start of a sector of 32 bytes, so that the teams share none.
  using Whole = Vector<unsigned, kStagedVectorBytes / 4>;
  constexpr int kTurn = kStagingTeam * kStagedVectorBytes;
  constexpr int kBatch = kStagingBatch * kTurn;
  const int start = head - ((low_bits + head) & kStagedVectorBytes);
#pragma unroll 1
  for (int first = start + team * kBatch + member * kStagedVectorBytes; first < end;
       first += teams * kBatch) {
    const Whole* const staged = reinterpret_cast<const Whole*>(from + first);
    Whole* const stored = reinterpret_cast<Whole*>(to + first);
    // The reads need no test, because shared memory goes on for a batch beyond the staging.
    Whole vectors[kStagingBatch];
#pragma unroll
    for (int i = 0; i < kStagingBatch; ++i) vectors[i] = staged[i * kStagingTeam];
#pragma unroll
    for (int i = 0; i < kStagingBatch; ++i) {
      if (i == 0 ? first >= head : i * kTurn < end - first) {
        store_whole(stored + i * kStagingTeam, vectors[i]);
      }
    }
  }
}

// Copies some staged rows, of `width` elements, of the kCount results from number kFirst on. Only
// those that have their bit set in `wanted` are copied. No element is smaller than a Unit. The
// digits of a task are (item, result, run, team).
template <class Unit, int kFirst, int kCount>
PTWT_INLINE void copy_staged(const StripsArguments& arguments, int items, unsigned wanted,
                             IndexRange rows, int width) {
  const Staging& staging = arguments.staging;
  if (thread_index() >= staging.threads) return;
  const int rows_per_run = staging.runs.value == 1 ? rows.size() : 1;
  const int tasks = items * kCount * staging.runs.value * staging.teams_per_run.value;
#pragma unroll 1
  for (int task = static_cast<unsigned>(thread_index()) / kStagingTeam; task < tasks;
       task += static_cast<unsigned>(staging.threads) / kStagingTeam) {
    int rest = task;
    const int team = staging.teams_per_run.pop(rest);
    const int row = rows.begin + staging.runs.pop(rest);
    const int result = static_cast<unsigned>(rest) % kCount;
    if (row >= rows.end || !(wanted >> result & 1)) continue;

    const StripTensor& tensor = arguments.tensor[kFirst + result];
    const Corner corner = corner_of(static_cast<unsigned>(rest) / kCount, kFirst + result);
    copy_run<Unit>(opaque(corner.address + uint64{static_cast<unsigned>(row)} * tensor.row_bytes),
                   shared_memory() + (corner.staging + row * corner.pitch),
                   rows_per_run * width * tensor.element_bytes, team, staging.teams_per_run.value);
  }
}

}  // namespace ptwt
