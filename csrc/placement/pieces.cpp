#include "placement/pieces.hpp"

#include <cstddef>
#include <stdexcept>
#include <utility>

#include "common/algorithms.hpp"
#include "cuda/host/launch_builder.hpp"
#include "placement/arguments.h"

namespace ptwt {
namespace {

constexpr int kWordsPerBlock = kPiecesThreads * kWordsPerThread;

// One axis of a copy. Its strides count bytes.
struct CopyAxis {
  int64 size;
  int64 from;
  int64 to;
};

// A piece in words. Its axes are listed innermost first.
struct Copy {
  Place from;
  Place to;
  int word_bytes;
  std::vector<CopyAxis> axes;
};

Copy in_words(const Piece& piece, int slot, int result_slot, int element_bytes, bool aligned) {
  // Sort the axes as they lie in the result, and merge those through which one stride leads.
  std::vector<CopyAxis> sorted;
  for (std::size_t i = 0; i < piece.shape.size(); ++i) {
    if (piece.shape[i] == 1) continue;
    sorted.push_back({.size = piece.shape[i],
                      .from = piece.from_strides[i] * element_bytes,
                      .to = piece.to_strides[i] * element_bytes});
  }
  std::sort(sorted.begin(), sorted.end(), [](auto a, auto b) { return a.to < b.to; });
  // The innermost axis runs over bytes. It takes in every axis that is dense in both tensors.
  std::vector<CopyAxis> axes{{.size = element_bytes, .from = 1, .to = 1}};
  for (const CopyAxis& axis : sorted) {
    CopyAxis& inner = axes.back();
    if (axis.from == inner.size * inner.from && axis.to == inner.size * inner.to) {
      inner.size *= axis.size;
    } else {
      axes.push_back(axis);
    }
  }

  // A word is the greatest power of two that divides all addresses.
  const int64 to_offset = piece.to_offset * element_bytes;
  uint64 bits = (aligned ? 16 : element_bytes) | axes[0].size | to_offset;
  for (std::size_t i = 1; i < axes.size(); ++i) bits |= axes[i].from | axes[i].to;
  const int word = 1 << std::countr_zero(bits | 16);
  axes[0] = {.size = axes[0].size / word, .from = word, .to = word};
  return {.from = {slot, 0}, .to = {result_slot, to_offset}, .word_bytes = word, .axes = axes};
}

class PiecesPlanner {
 public:
  explicit PiecesPlanner(const DeviceLimits& limits)
      : most_blocks_(lesser(limits.blocks_per_launch, kMaxCount)) {}

  // Adds a copy. One that the kernel cannot address, or a grid cannot hold, is cut in halves.
  void add(Copy copy) {
    std::erase_if(copy.axes, [](const CopyAxis& axis) { return axis.size == 1; });
    int64 words = 1;
    int64 reach = 0;
    for (const CopyAxis& axis : copy.axes) {
      words *= axis.size;
      reach += (axis.size - 1) * greater(axis.from, axis.to) / copy.word_bytes;
    }
    const int64 blocks = ceil_div(words, kWordsPerBlock);
    if (std::ssize(copy.axes) <= kPieceAxes && words <= kMaxCount && reach <= kMaxOffset &&
        blocks <= most_blocks_) {
      return append(copy, words, blocks);
    }
    CopyAxis& outermost = copy.axes.back();
    const int64 whole = std::exchange(outermost.size, outermost.size / 2);
    add(copy);
    copy.from.byte_offset += outermost.size * outermost.from;
    copy.to.byte_offset += outermost.size * outermost.to;
    outermost.size = whole - outermost.size;
    add(copy);
  }

  std::vector<Launch> finish() {
    end_launch();
    return std::move(launches_);
  }

 private:
  void append(const Copy& copy, int64 words, int64 blocks) {
    if (count_ == kMaxPieces || blocks_ + blocks > most_blocks_) end_launch();
    PieceArguments& piece = arguments_.piece[count_];
    piece = {.words = static_cast<int>(words), .word_bytes = copy.word_bytes};
    for (int i = 0; i < kPieceAxes; ++i) {
      const CopyAxis axis = i < std::ssize(copy.axes) ? copy.axes[i] : CopyAxis{.size = 1};
      if (i < kPieceAxes - 1) piece.size[i] = make_divisor(axis.size);
      piece.from_stride[i] = static_cast<unsigned>(axis.from / copy.word_bytes);
      piece.to_stride[i] = static_cast<unsigned>(axis.to / copy.word_bytes);
    }
    const auto bind = [&](std::size_t member, const Place& place) {
      patches_.push_back(
          {.position = offsetof(PiecesArguments, piece) + count_ * sizeof(piece) + member,
           .slot = place.slot,
           .byte_offset = place.byte_offset,
           .alignment = copy.word_bytes});
    };
    bind(offsetof(PieceArguments, from), copy.from);
    bind(offsetof(PieceArguments, to), copy.to);
    arguments_.first_block[count_++] = static_cast<int>(blocks_);
    blocks_ += blocks;
  }

  void end_launch() {
    if (count_ == 0) return;
    for (int i = count_; i < kMaxPieces; ++i) arguments_.first_block[i] = static_cast<int>(blocks_);
    const char* bytes = reinterpret_cast<const char*>(&arguments_);
    launches_.push_back({.header = "placement/pieces.cuh",
                         .kernel = instantiate("pieces", kPiecesThreads),
                         .blocks = std::exchange(blocks_, 0),
                         .threads = kPiecesThreads,
                         .summary = std::to_string(std::exchange(count_, 0)) + " pieces",
                         .parameters = {bytes, bytes + sizeof(arguments_)},
                         .parameter_positions = {0},
                         .patches = std::exchange(patches_, {})});
  }

  const int64 most_blocks_;
  std::vector<Launch> launches_;
  // These describe the launch that is being filled.
  PiecesArguments arguments_{};
  std::vector<Patch> patches_;
  int count_ = 0;
  int64 blocks_ = 0;
};

}  // namespace

Plan make_pieces_plan(const std::vector<Piece>& pieces, int element_bytes, bool aligned,
                      const DeviceLimits& limits) {
  const int result_slot = static_cast<int>(pieces.size());
  PiecesPlanner planner(limits);
  for (int slot = 0; slot < result_slot; ++slot) {
    const Piece& piece = pieces[slot];
    const auto fits = [&](const Sizes& strides) {
      return strides.size() == piece.shape.size() &&
             all_of(strides, [](int64 stride) { return stride >= 0; });
    };
    if (!fits(piece.from_strides) || !fits(piece.to_strides)) {
      throw std::invalid_argument("cannot plan the copy: the strides of a piece do not fit it");
    }
    if (count_of(piece.shape) > 0) {
      planner.add(in_words(piece, slot, result_slot, element_bytes, aligned));
    }
  }
  return {.launches = planner.finish(), .given_slots = result_slot + 1};
}

}  // namespace ptwt
