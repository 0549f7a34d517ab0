// One stationary level along two axes that wrap. arguments.h describes the family.
//
// FilterY makes all rows of a tile from one window, so its kPairs is their number. FilterX makes
// one result at a time. Without kIsCropped, the kernels take every band to be whole.
#pragma once

#include "cascade/cuda/stationary/strands.cuh"

namespace ptwt {

// This thread's column of the block's tile.
template <class Scalar, class FilterY, bool kIsCropped>
class StationaryColumn {
  using Real = RealOf<Scalar>;
  static constexpr int kRows = FilterY::kPairs;

  const StationaryTilesArguments& arguments_;
  StrandBlock place_;
  int first_row_;  // the y of the tile's row 0

 public:
  Share<1> share;

  PTWT_INLINE explicit StationaryColumn(const StationaryTilesArguments& all)
      : arguments_(all), share(all.batch, [&](int& number) {
          place_.pop(all.batch, all.x, number);
          first_row_ = all.y_phases.pop(number);
          first_row_ += all.y_tiles.pop(number) * kRows * all.y.step;
        }) {
    item_ = thread_index();
    const int index = all.row_size.pop(item_);
    element_ = place_.element(all.batch, all.x, index);
    is_read_ = element_.exists && item_ < share.items && first_row_ < all.y.length;
    is_written_ = is_read_ && index < all.x.share << all.x.log_width && x() < all.x.axis.length;
  }

  // Every column that exists is filtered along y, but only as many as the share is long store
  // results.
  PTWT_INLINE bool is_read() const { return is_read_; }
  PTWT_INLINE bool is_written() const { return is_written_; }

  // This thread's place in row 0 of a plane.
  PTWT_INLINE Real* shared(int plane) const {
    return reinterpret_cast<Real*>(shared_memory()) + plane * kRows * kStationaryThreads +
           thread_index();
  }

  // Returns a function that gives the values of the column's window along y, one after another.
  PTWT_INLINE auto reader(const View<int, 2>& view) const {
    const DilatedAxis<int>& y = arguments_.y;
    const Scalar* column = at(view, arguments_.x.axis.sample_at(element_.position));
    return [&view, &y, column, row = y.window(first_row_, 0)]() mutable {
      const Real value = load(column + int64{row} * view.stride[0]);
      row = round_step(row, y.step, y.length);
      return value;
    };
  }

  // The same for a band, which is zero outside its crop.
  PTWT_INLINE auto reader(const CroppedView<2>& band) const {
    if constexpr (kIsCropped) {
      const DilatedAxis<int>& y = arguments_.y;
      const int index = x_index(band, arguments_.x.axis.sample_at(element_.position));
      return [&band, &y, column = at(band.view, greater(index, 0)),
              rows = index < 0 ? 0 : band.crop[0].length,
              row = band.crop[0].index_of(y.window(first_row_, 0), y.length)]() mutable {
        const Real value = row < rows ? load(column + int64{row} * band.view.stride[0]) : Real(0);
        row = round_step(row, y.step, y.length);
        return value;
      };
    } else {
      return reader(band.view);
    }
  }

  // The address at y = 0 of the results whose windows along x begin at this thread's column.
  PTWT_INLINE Scalar* results(const View<int, 2>& view) const { return at(view, x()); }

  // Returns a function (y, value) that stores one of those results in a band, if its crop has it.
  PTWT_INLINE auto writer(const CroppedView<2>& band) const {
    const int index = kIsCropped ? x_index(band, x()) : x();
    const Crop<int> rows{band.crop[0].first, index < 0 ? 0 : band.crop[0].length};
    return [rows, size = arguments_.y.length, stride = band.view.stride[0],
            column = at(band.view, greater(index, 0))](int y, Real value) {
      const int row = kIsCropped ? rows.index_of(y, size) : y;
      if (!kIsCropped || row < rows.length) store(column + int64{row} * stride, value);
    };
  }

  // Calls visit(offset in a plane, y) for the rows of the tile that exist.
  template <class Visit>
  PTWT_INLINE void for_each_row(Visit visit) const {
#pragma unroll 4
    for (int k = 0; k < kRows; ++k) {
      const int y = first_row_ + k * arguments_.y.step;
      if (y < arguments_.y.length) visit(k * kStationaryThreads, y);
    }
  }

 private:
  // The x of this thread's results, which lies a halo to the right of its column.
  PTWT_INLINE int x() const { return element_.position + arguments_.x.halo * arguments_.x.step; }

  // Where a sample along x lies in a band, or -1 if the crop drops it.
  PTWT_INLINE int x_index(const CroppedView<2>& band, int sample) const {
    const int index = band.crop[1].index_of(sample, arguments_.x.axis.length);
    return index < band.crop[1].length ? index : -1;
  }

  PTWT_INLINE Scalar* at(const View<int, 2>& view, int sample) const {
    return opaque(static_cast<Scalar*>(view.data) + share.offset(view, item_, 0, sample) +
                  element_.lane * view.lane_stride);
  }

  int item_;
  StrandElement element_;
  bool is_read_;
  bool is_written_;
};

template <class Scalar, class FilterY, class FilterX, bool kIsCropped>
PTWT_KERNEL(kStationaryThreads, kStationaryBlocks)
stationary_tiles_down(PTWT_PARAMETER(StationaryTilesArguments) arguments,
                      PTWT_PARAMETER(TapValues<RealOf<Scalar>, FilterY>) y_values,
                      PTWT_PARAMETER(TapValues<RealOf<Scalar>, FilterX>) x_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  const StationaryColumn<Scalar, FilterY, kIsCropped> column(arguments);
  const Taps<Real, FilterY> y_taps(y_values, arguments.y_taps, column.share);
  const Taps<Real, FilterX> x_taps(x_values, arguments.x_taps, column.share);

  // Filter the column along y, into both planes.
  if (column.is_read()) {
    Real lows[FilterY::kPairs];
    Real highs[FilterY::kPairs];
    split_windows(y_taps, lows, highs, column.reader(arguments.signal));
#pragma unroll
    for (int k = 0; k < FilterY::kPairs; ++k) {
      column.shared(0)[k * kStationaryThreads] = lows[k];
      column.shared(1)[k * kStationaryThreads] = highs[k];
    }
  }
  block_barrier();  // each thread waits for the columns of the threads to its right

  // Filter each row of each plane along x, and store the four bands.
  const int width = 1 << arguments.x.log_width;
#pragma unroll 1
  for (int plane = 0; plane < 2 && column.is_written(); ++plane) {
    const auto store_low = column.writer(arguments.band[2 * plane]);
    const auto store_high = column.writer(arguments.band[2 * plane + 1]);
    column.for_each_row([&](int row, int y) {
      Real low[1];
      Real high[1];
      int j = 0;
      split_windows(x_taps, low, high, [&] { return column.shared(plane)[row + j++ * width]; });
      store_low(y, low[0]);
      store_high(y, high[0]);
    });
  }
}

// With kAdds, a finer approximation that is kept is added to the signal.
template <class Scalar, class FilterY, class FilterX, bool kIsCropped, bool kAdds>
PTWT_KERNEL(kStationaryThreads, kStationaryBlocks)
stationary_tiles_up(PTWT_PARAMETER(StationaryTilesArguments) arguments,
                    PTWT_PARAMETER(TapValues<RealOf<Scalar>, FilterY>) y_values,
                    PTWT_PARAMETER(TapValues<RealOf<Scalar>, FilterX>) x_values) {
  wait_for_earlier_kernels();
  using Real = RealOf<Scalar>;
  const StationaryColumn<Scalar, FilterY, kIsCropped> column(arguments);
  const Taps<Real, FilterY> y_taps(y_values, arguments.y_taps, column.share);
  const Taps<Real, FilterX> x_taps(x_values, arguments.x_taps, column.share);

  // Merge the four bands along y, into a low-pass and a high-pass plane for x.
#pragma unroll 1
  for (int plane = 0; plane < 2 && column.is_read(); ++plane) {
    auto next_low = column.reader(arguments.band[plane]);
    auto next_high = column.reader(arguments.band[2 + plane]);
    Real sums[FilterY::kPairs];
    merge_windows(y_taps, sums, [&](Real& low, Real& high) {
      low = next_low();
      high = next_high();
    });
#pragma unroll
    for (int k = 0; k < FilterY::kPairs; ++k)
      column.shared(plane)[k * kStationaryThreads] = sums[k];
  }
  block_barrier();  // each thread waits for the columns of the threads to its right

  // Merge the two planes along x, and store the signal.
  if (column.is_written()) {
    const int width = 1 << arguments.x.log_width;
    Scalar* results = column.results(arguments.signal);
    const Scalar* finer = kAdds ? column.results(arguments.finer) : nullptr;
    column.for_each_row([&](int row, int64 y) {
      const Real added = kAdds ? load(finer + y * arguments.finer.stride[0]) : Real(0);
      Real sum[1];
      int j = 0;
      merge_windows(x_taps, sum, [&](Real& low, Real& high) {
        low = column.shared(0)[row + j * width];
        high = column.shared(1)[row + j++ * width];
      });
      store(results + y * arguments.signal.stride[0], kAdds ? sum[0] + added : sum[0]);
    });
  }
}

}  // namespace ptwt
