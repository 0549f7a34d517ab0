// Pieces: copies many tensors into their places within one, in one launch. This file describes the
// family and holds its parameters.
//
// WHICH PROBLEMS. Any dtype, since the kernel only moves bytes, and any strides. A source with
// strides of 0 fills its place with one value. A launch takes up to kMaxPieces pieces.
//
// BLOCKS AND THREADS. A *piece* is one source tensor, or a part of a huge one. The planner merges
// its axes as far as both sets of strides allow, and counts it in *words*: the widest accesses, up
// to 16 bytes, that are whole and aligned in both tensors. The pieces follow each other in the
// grid. A block owns consecutive words of one piece, and a thread kWordsPerThread of them,
// kPiecesThreads apart.
//
// EXAMPLE. A dense float32 band (6, 64, 64) goes into the corner of an array (6, 128, 128). A word
// has 4 elements, so the piece has the sizes (6, 64, 16), and takes 6 blocks of 1024 words. Word
// 1100 = (1 * 64 + 4) * 16 + 12 goes to word 1 * 4096 + 4 * 32 + 12 of the array.
#pragma once

#include "cuda/device/arguments.h"

namespace ptwt {

constexpr int kPiecesThreads = 256;
constexpr int kWordsPerThread = 4;
constexpr int kPieceAxes = 4;
constexpr int kMaxPieces = 40;  // as many as fit the parameters of a kernel

// Axes are listed innermost first, and strides count words.
struct PieceArguments {
  const void* from;
  void* to;
  int words;
  int word_bytes;
  Divisor size[kPieceAxes - 1];  // the outermost axis takes what is left of a word's number
  unsigned from_stride[kPieceAxes];
  unsigned to_stride[kPieceAxes];
};

struct PiecesArguments {
  // Piece i has the blocks from first_block[i] on. Unused entries lie beyond the grid.
  int first_block[kMaxPieces];
  PieceArguments piece[kMaxPieces];
};
static_assert(sizeof(PiecesArguments) <= 4096);

}  // namespace ptwt
