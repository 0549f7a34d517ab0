// The teams of the GPU. arguments.h says what a team does.
//
// Usually a team is one block, and a barrier ends each pass. Blocks cannot wait for each other,
// though. So if several share an instance, each pass takes a launch, which we call a *round*, and
// the planner makes as many as the longest program needs. In every round, each block runs the
// program from its start, and finds the tallies of the earlier passes in the instance's *relay*:
//
//   pass number     the block
//   < round - 1     reads the whole tally from the log
//   = round - 1     combines the blocks' own tallies, and the first block writes that to the log
//   = round         does its part of the work, writes its own tally, and ends
//
// An instance whose program has ended only reads its log in the remaining rounds.
//
//   relay   | 3 sets of bins | log | 2 sets of a tally for each block | those of last_passes() |
//
// Round r counts in the bins of set r % 3, and clears those of the next round. No program begins
// with narrow(), so the relay needs no clearing beforehand.
#pragma once

#include "actions/cuda/crew.cuh"
#include "shrink/noise/arguments.h"

namespace ptwt::shrink {

// A block's place among those that share an instance.
struct Relay {
  char* memory;
  int block;
  int blocks;
  int round;
};

template <class Real, int kThreads, int kBinBits, int kBatch, bool kRelays>
class BlockTeam : public actions::Strided<Real, kBatch> {
  static constexpr int kWarps = kThreads / 32;
  static constexpr int kBins = 1 << kBinBits;

 public:
  static constexpr int kRun = kRunOnGpu;

  // `shared` has room for team_bytes().
  PTWT_INLINE explicit BlockTeam(char* shared, Relay relay = {nullptr, 0, 1, 0})
      : actions::Strided<Real, kBatch>{relay.block * kThreads + thread_index(),
                                       relay.blocks * kThreads},
        shared_(shared),
        relay_(relay) {
    if constexpr (kRelays)
      this->for_each(kBins, [&](int i) { relayed_bins(relay.round + 1)[i] = 0; });
  }

  PTWT_INLINE static int bin_bits() { return kBinBits; }
  PTWT_INLINE bool is_leader() const { return this->first == 0; }

  template <class AnyTally, class Work>
  PTWT_INLINE bool pass(AnyTally& tally, Work work) {
    const int turn = turn_++;
    if (kRelays && turn < relay_.round) {
      recall(turn, tally, [&] { gather(tally, turn % 2); });
      return true;
    }
    work();
    combine(tally);
    if (kRelays && thread_index() == 0) relayed<AnyTally>(turn % 2, relay_.block) = tally;
    return !kRelays;
  }

  template <class Work>
  PTWT_INLINE bool narrow(unsigned rank, Bin& bin, Work work) {
    const int turn = turn_++;
    if (kRelays && turn < relay_.round) {
      recall(turn, bin, [&] { bin = find(relayed_bins(turn), rank); });
      return true;
    }
    unsigned* bins = reinterpret_cast<unsigned*>(shared_);
    block_barrier();  // the clearing waits for the threads that still search the last pass's bins
    for (int i = thread_index(); i < kBins; i += kThreads) bins[i] = 0;
    block_barrier();  // the counting waits for the clearing
    work([&](int index) { add_atomically(bins + index, 1); });
    block_barrier();  // the search waits for the counting
    if constexpr (kRelays) {
      for (int i = thread_index(); i < kBins; i += kThreads) {
        if (bins[i] > 0) add_atomically(relayed_bins(turn) + i, bins[i]);
      }
    } else {
      bin = find(bins, rank);
    }
    return !kRelays;
  }

  template <class AnyTally, class Work, class Finish>
  PTWT_INLINE void last_passes(int count, Work work, Finish finish) {
    if (kRelays && turn_ < relay_.round - 1) return;
    const bool has_worked = kRelays && turn_ < relay_.round;
    // Thread i keeps the tally of pass i, so that all are finished at once.
    AnyTally own;
    int own_index = -1;
#pragma unroll 1
    for (int i = has_worked ? relay_.block : 0; i < count; i += has_worked ? relay_.blocks : 1) {
      AnyTally tally;
      if (has_worked) {
        gather(tally, 2 + i);
      } else {
        work(i, tally);
        combine(tally);
      }
      if (thread_index() != i % kThreads) continue;
      if (kRelays && !has_worked) {
        relayed<AnyTally>(2 + i, relay_.block) = tally;
      } else {
        if (kThreads < actions::kMaxBands && own_index >= 0) finish(own_index, own);
        own = tally;
        own_index = i;
      }
    }
    if (own_index >= 0) finish(own_index, own);
  }

 private:
  template <class AnyTally>
  PTWT_INLINE static void add(AnyTally& tally, const AnyTally& other) {
    const auto plus = [](auto& own, auto more) { own += more; };
    tally.zip(other, plus, [](auto& own, auto more) { own = greater(own, more); }, plus);
  }

  template <class AnyTally>
  PTWT_INLINE static void combine_in_warp(AnyTally& tally) {
    tally.zip(
        tally, [](unsigned& own, unsigned) { own = warp_count(own); },
        [](auto& own, auto) { own = warp_largest(own); },
        [](Real& own, Real) { own = actions::warp_total(own); });
  }

  // Gives each thread the tally of the whole block. Every other call uses the same shared memory,
  // so one barrier is enough. After it, all threads also see what the work has written.
  template <class AnyTally>
  PTWT_INLINE void combine(AnyTally& tally) {
    static_assert(sizeof(AnyTally) <= kTallyBytes);
    combine_in_warp(tally);
    if constexpr (kWarps == 1) return warp_barrier();
    side_ ^= kWarps * kTallyBytes;
    AnyTally* of_warps = reinterpret_cast<AnyTally*>(shared_ + sizeof(unsigned) * kBins + side_);
    const auto assign = [](auto own, auto& to) { to = own; };
    if (place_in_warp() == 0) tally.zip(of_warps[thread_index() / 32], assign, assign, assign);
    block_barrier();  // all threads wait for the tallies of all warps
    tally = {};
    if (place_in_warp() < kWarps) add(tally, of_warps[place_in_warp()]);
    tally.zip(
        tally, [](unsigned& own, unsigned) { own = warp_count(own); },
        [](auto& own, auto) { own = warp_largest(own); },
        [](Real& own, Real) {
#pragma unroll
          for (int mask = kWarps / 2; mask > 0; mask /= 2) own += shuffle_xor(own, mask);
          own = shuffle(own, 0);
        });
  }

  // Combines one set of the tallies that the blocks have left in the relay.
  template <class AnyTally>
  PTWT_INLINE void gather(AnyTally& tally, int set) {
    for (int i = thread_index(); i < relay_.blocks; i += kThreads)
      add(tally, relayed<AnyTally>(set, i));
    combine(tally);
  }

  // Gets the result of an earlier round: from the log, or from make() if it is not there yet.
  template <class Result, class Make>
  PTWT_INLINE void recall(int turn, Result& result, Make make) {
    Result& logged = *reinterpret_cast<Result*>(log() + turn * kTallyBytes);
    if (turn < relay_.round - 1) {
      result = logged;
    } else {
      make();
      if (is_leader()) logged = result;
    }
  }

  // Finds the bin that holds a rank. Each warp does so by itself. Its threads first take a 32nd of
  // the bins each, then a 32nd of the part that holds the rank, and so on.
  PTWT_INLINE static Bin find(const unsigned* bins, unsigned rank) {
    Bin bin{0, 0, 0};
    const int place = place_in_warp();
#pragma unroll
    for (int bits = kBinBits; bits > 0; bits -= 5) {
      const int width = 1 << greater(bits - 5, 0), parts = 1 << lesser(bits, 5);
      unsigned own = 0;
      // Each thread begins elsewhere in its part, and so in another bank.
#pragma unroll 8
      for (int i = 0; i < width; ++i) {
        own +=
            bins[bin.index + place % parts * width + (i + place * lesser(width, 32) / 32u) % width];
      }
      unsigned through = own;
#pragma unroll
      for (int distance = 1; distance < parts; distance *= 2) {
        const unsigned earlier = shuffle_up(through, distance);
        if (place >= distance) through += earlier;
      }
      const int part = lowest_bit(warp_ballot(bin.before + through > rank));
      bin = {bin.index + part * width, bin.before + shuffle(through - own, part),
             shuffle(own, part)};
    }
    return bin;
  }

  PTWT_INLINE unsigned* relayed_bins(int round) const {
    return reinterpret_cast<unsigned*>(relay_.memory) + round % 3 * kBins;
  }
  PTWT_INLINE char* log() const { return relay_.memory + 3 * kBins * sizeof(unsigned); }
  template <class AnyTally>
  PTWT_INLINE AnyTally& relayed(int set, int block) const {
    return *reinterpret_cast<AnyTally*>(log() +
                                        (kMaxPasses + set * relay_.blocks + block) * kTallyBytes);
  }

  char* const shared_;
  const Relay relay_;
  int turn_ = 0;  // the number of the next pass
  int side_ = 0;  // where the warps' tallies of the last pass lie, in bytes
};

}  // namespace ptwt::shrink
