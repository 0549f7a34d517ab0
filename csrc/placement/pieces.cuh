// The kernel that copies pieces. arguments.h describes the family.
#pragma once

#include "cuda/device/scalar.cuh"
#include "placement/arguments.h"

namespace ptwt {

// Copies this thread's words, of which `first` is the first.
template <class Word>
PTWT_INLINE void copy_words(const PieceArguments& piece, int first) {
  // All loads come first, so that they are in flight together. Spare threads repeat the last word.
  Word words[kWordsPerThread];
  unsigned places[kWordsPerThread];
#pragma unroll
  for (int i = 0; i < kWordsPerThread; ++i) {
    int number = lesser(first + i * kPiecesThreads, piece.words - 1);
    unsigned source = places[i] = 0;
#pragma unroll
    for (int axis = 0; axis < kPieceAxes; ++axis) {
      const unsigned index = axis < kPieceAxes - 1 ? piece.size[axis].pop(number) : number;
      source += index * piece.from_stride[axis];
      places[i] += index * piece.to_stride[axis];
    }
    const Word* address = static_cast<const Word*>(piece.from) + source;
    if constexpr (sizeof(Word) == 1) {
      words[i] = *address;
    } else {
      words[i] = load_whole(address);
    }
  }
  start_loads_first();
#pragma unroll
  for (int i = 0; i < kWordsPerThread; ++i) {
    if (first + i * kPiecesThreads < piece.words)
      static_cast<Word*>(piece.to)[places[i]] = words[i];
  }
}

template <int kThreads>
PTWT_KERNEL(kThreads, 4)
pieces(PTWT_PARAMETER(PiecesArguments) arguments) {
  wait_for_earlier_kernels();

  // Find the block's piece by bisection.
  int index = 0;
#pragma unroll
  for (int step = 32; step > 0; step /= 2) {
    if (index + step < kMaxPieces && arguments.first_block[index + step] <= block_index()) {
      index += step;
    }
  }
  const PieceArguments& piece = arguments.piece[index];
  const int block = block_index() - arguments.first_block[index];
  const int first = block * (kThreads * kWordsPerThread) + thread_index();

  if (piece.word_bytes == 16) return copy_words<Vector<unsigned, 4>>(piece, first);
  if (piece.word_bytes == 8) return copy_words<Vector<unsigned, 2>>(piece, first);
  if (piece.word_bytes == 4) return copy_words<unsigned>(piece, first);
  if (piece.word_bytes == 2) return copy_words<unsigned short>(piece, first);
  copy_words<unsigned char>(piece, first);
}

}  // namespace ptwt
