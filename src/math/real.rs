//! The two number types of the CPU executor, and how their loops are vectorised.

use pulp::Simd;

/// f32 for speed, or f64 as the reference.
pub trait Real:
    num_traits::Float + num_traits::NumAssignOps + std::iter::Sum + bytemuck::Pod + Into<f64> + From<f32> + Send + Sync
{
    type Vector<S: Simd>: bytemuck::Pod;

    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    fn fused<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>, sum: Self::Vector<S>) -> Self::Vector<S>;
    fn sum_lanes<S: Simd>(simd: S, vector: Self::Vector<S>) -> Self;
    fn narrow(value: f64) -> Self;
    /// exp(x) for x ≤ 0.
    fn decay(self) -> Self;
    /// ln(1 + x) for x in [0, 1].
    fn ln_1p_unit(self) -> Self;
    fn sine_cosine(self) -> (Self, Self);
    /// A whole number below 2²³, without the saturation that keeps `as` from vectorising.
    fn whole(self) -> u32;

    #[inline(always)]
    fn of(value: f32) -> Self {
        value.into()
    }
}

macro_rules! vector_methods {
    ($vector:ident, $splat:ident, $fused:ident, $sum:ident) => {
        type Vector<S: Simd> = S::$vector;

        #[inline(always)]
        fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
            simd.$splat(value)
        }

        #[inline(always)]
        fn fused<S: Simd>(simd: S, a: S::$vector, b: S::$vector, sum: S::$vector) -> S::$vector {
            simd.$fused(a, b, sum)
        }

        #[inline(always)]
        fn sum_lanes<S: Simd>(simd: S, vector: S::$vector) -> Self {
            simd.$sum(vector)
        }

        #[inline(always)]
        fn narrow(value: f64) -> Self {
            value as Self
        }
    };
}

/// Adding this rounds an f64 to a whole number, which is then in the sum's low bits.
const DOUBLE_ROUNDER: f64 = 6_755_399_441_055_744.0;

/// A constant that is `rounded + error`, as two parts. The first times any whole number below 2²⁶ is exact.
const fn in_two_parts(rounded: f64, error: f64) -> [f64; 2] {
    let high = f64::from_bits(rounded.to_bits() >> 26 << 26);
    [high, (rounded - high) + error]
}

/// ±1/n! for every `step`-th n from `first` on. Each has the sign of the one before times `sign`.
const fn inverse_factorials<const N: usize>(first: usize, step: usize, sign: f64) -> [f64; N] {
    let (mut terms, mut factorial, mut n, mut at) = ([0.0; N], 1.0, 0, 0);
    while at < N {
        while n < first + at * step {
            n += 1;
            factorial *= n as f64;
        }
        terms[at] = 1.0 / factorial;
        factorial *= sign;
        at += 1;
    }
    terms
}

/// Horner's rule on the even and the odd powers side by side, which halves the wait of a long series. There is no
/// `mul_add`, since outside [`vectorized`] that is a call.
#[inline(always)]
fn series<const N: usize>(x: f64, lowest_first: [f64; N]) -> f64 {
    const { assert!(N.is_multiple_of(2)) };
    let (square, mut even, mut odd) = (x * x, lowest_first[N - 2], lowest_first[N - 1]);
    for pair in 1..N / 2 {
        even = even * square + lowest_first[N - 2 - 2 * pair];
        odd = odd * square + lowest_first[N - 1 - 2 * pair];
    }
    even + x * odd
}

// Taylor series without branches or calls, so that loops over them vectorise.
impl Real for f64 {
    vector_methods!(f64s, splat_f64s, mul_add_e_f64s, reduce_sum_f64s);

    #[inline(always)]
    fn decay(self) -> Self {
        let [high, low] = const { in_two_parts(std::f64::consts::LN_2, 2.319_046_813_846_299_6e-17) };
        let shifted = self * std::f64::consts::LOG2_E + DOUBLE_ROUNDER;
        let twos = shifted - DOUBLE_ROUNDER;
        let rest = (self - twos * high) - twos * low;
        let power = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
        // Anything smaller would be subnormal.
        if self < -708.0 { 0.0 } else { series(rest, const { inverse_factorials::<14>(0, 1, 1.0) }) * power }
    }

    #[inline(always)]
    fn ln_1p_unit(self) -> Self {
        const ATANH: [f64; 16] = {
            let (mut terms, mut at) = ([0.0; 16], 0);
            while at < terms.len() {
                terms[at] = 1.0 / (2 * at + 1) as f64;
                at += 1;
            }
            terms
        };
        let ratio = self / (2.0 + self);
        2.0 * ratio * series(ratio * ratio, ATANH)
    }

    #[inline(always)]
    fn sine_cosine(self) -> (Self, Self) {
        let [high, low] = const { in_two_parts(std::f64::consts::PI, 1.224_646_799_147_353_2e-16) };
        let shifted = self * std::f64::consts::FRAC_1_PI + DOUBLE_ROUNDER;
        let turns = shifted - DOUBLE_ROUNDER;
        // An angle so large that its last bit is a whole turn would leave a rest that the series cannot take.
        let rest = ((self - turns * high) - turns * low).clamp(-2.0, 2.0);
        let [odd, even] = const { [inverse_factorials::<12>(1, 2, -1.0), inverse_factorials(0, 2, -1.0)] };
        let sign = f64::from_bits((shifted.to_bits() << 63) | 1f64.to_bits());
        (sign * rest * series(rest * rest, odd), sign * series(rest * rest, even))
    }

    fn whole(self) -> u32 {
        self as u32
    }
}

/// Adding this rounds an f32 to a whole number, which is then in the sum's low bits.
const ROUNDER: f32 = 12_582_912.0;

#[inline(always)]
fn polynomial<const N: usize>(x: f32, highest_first: [f32; N]) -> f32 {
    let mut sum = highest_first[0];
    for coefficient in &highest_first[1..] {
        sum = sum.mul_add(x, *coefficient);
    }
    sum
}

// Taylor series without branches or calls, so that loops over them vectorise.
impl Real for f32 {
    vector_methods!(f32s, splat_f32s, mul_add_e_f32s, reduce_sum_f32s);

    #[inline(always)]
    fn decay(self) -> Self {
        let shifted = self.mul_add(std::f32::consts::LOG2_E, ROUNDER);
        let twos = shifted - ROUNDER;
        let rest = twos.mul_add(2.121_944_4e-4, twos.mul_add(-0.693_359_4, self));
        let series = polynomial(rest, [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]);
        let power = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
        // Anything smaller would soon make subnormals, which are slow.
        if self < -36.0 { 0.0 } else { series * power }
    }

    #[inline(always)]
    fn ln_1p_unit(self) -> Self {
        let ratio = self / (2.0 + self);
        let atanh = [1.0 / 13.0, 1.0 / 11.0, 1.0 / 9.0, 1.0 / 7.0, 0.2, 1.0 / 3.0, 1.0];
        2.0 * ratio * polynomial(ratio * ratio, atanh)
    }

    #[inline(always)]
    fn sine_cosine(self) -> (Self, Self) {
        let shifted = self * std::f32::consts::FRAC_1_PI + ROUNDER;
        let turns = shifted - ROUNDER;
        let rest = (self - turns * 3.140_625) - turns * 9.676_536e-4;
        let square = rest * rest;
        let odd = [-1.0 / 39_916_800.0, 1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];
        let even = [1.0 / 479_001_600.0, -1.0 / 3_628_800.0, 1.0 / 40_320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0];
        let sign = f32::from_bits((shifted.to_bits() << 31) | 1f32.to_bits());
        (sign * rest * polynomial(square, odd), sign * polynomial(square, even))
    }

    #[inline(always)]
    fn whole(self) -> u32 {
        (self + 8_388_608.0).to_bits() & 0x7f_ffff
    }
}

/// Runs `work` compiled for this CPU's widest vectors. Whatever it calls must be `#[inline(always)]`.
#[inline(always)]
pub(crate) fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// How many of `T` this CPU's widest vector holds.
pub(crate) fn lanes<T: Real>() -> usize {
    struct Lanes<T>(std::marker::PhantomData<T>);
    impl<T: Real> pulp::WithSimd for Lanes<T> {
        type Output = usize;

        fn with_simd<S: Simd>(self, _: S) -> usize {
            size_of::<T::Vector<S>>() / size_of::<T>()
        }
    }
    pulp::Arch::new().dispatch(Lanes::<T>(std::marker::PhantomData))
}

/// A dot product in several running sums, which the compiler may keep in vectors.
#[inline(always)]
pub(crate) fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    #[inline(always)]
    fn add_runs<'a, T: Real, const N: usize>(sums: &mut [T; N], a: &'a [T], b: &'a [T]) -> (&'a [T], &'a [T]) {
        let ((a_runs, a_rest), (b_runs, b_rest)) = (a.as_chunks::<N>(), b.as_chunks::<N>());
        for (a, b) in a_runs.iter().zip(b_runs) {
            *sums = std::array::from_fn(|lane| a[lane] * b[lane] + sums[lane]);
        }
        (a_rest, b_rest)
    }
    if a.len() < 4 {
        return a.iter().zip(b).fold(T::zero(), |total, (&a, &b)| total + a * b);
    }
    let mut wide = [T::zero(); 16];
    let (a, b) = add_runs(&mut wide, a, &b[..a.len()]);
    // If the compiler sees the sums folded below, it narrows the whole loop to the fold's last two lanes.
    let wide = std::hint::black_box(wide);
    let mut narrow: [T; 4] = std::array::from_fn(|at| (wide[at] + wide[at + 8]) + (wide[at + 4] + wide[at + 12]));
    let (a, b) = add_runs(&mut narrow, a, b);
    a.iter().zip(b).fold((narrow[0] + narrow[2]) + (narrow[1] + narrow[3]), |total, (&a, &b)| total + a * b)
}

/// sum += scale × term.
#[inline(always)]
pub(crate) fn add_scaled<T: Real, U: Copy + Into<T>>(sum: &mut [T], scale: T, term: &[U]) {
    for (sum, &term) in sum.iter_mut().zip(term) {
        *sum += scale * term.into();
    }
}

/// Asks for some numbers to be fetched into the second-level cache, and does not wait for them.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for line in values.chunks(super::CACHE_LINE / size_of::<T>()) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 processor has this instruction, and it changes no memory.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) };
    }
    _ = values;
}

/// Turns logits into probabilities, and returns the log of the sum of their exponentials.
#[inline(always)]
pub(crate) fn softmax<T: Real>(logits: &mut [T]) -> T {
    let top = logits.iter().fold(T::neg_infinity(), |top, &logit| if logit > top { logit } else { top });
    logits.iter_mut().for_each(|logit| *logit = (*logit - top).decay());
    let total: T = logits.iter().copied().sum();
    let scale = total.recip();
    logits.iter_mut().for_each(|share| *share *= scale);
    top + total.ln()
}

#[cfg(test)]
mod tests {
    use super::Real;

    #[test]
    fn the_f32_series_match_the_library_functions() {
        for step in 0..=4000 {
            let unit = step as f32 / 4000.0;
            let (below, angle) = (-35.0 * unit, 200.0 * unit - 100.0);
            assert!((f64::from(below.decay()) / f64::from(below).exp() - 1.0).abs() < 5e-7, "exp {below}");
            assert!((f64::from(unit.ln_1p_unit()) - f64::from(unit).ln_1p()).abs() < 2e-7, "ln {unit}");
            let (sine, cosine) = angle.sine_cosine();
            assert!((sine - angle.sin()).abs() < 1e-6 && (cosine - angle.cos()).abs() < 1e-6, "sin {angle}");
        }
        assert_eq!(f32::NEG_INFINITY.decay(), 0.0);
        assert!(f32::NAN.decay().is_nan());
    }

    #[test]
    fn the_f64_series_match_the_library_functions() {
        for step in 1..=40_000 {
            let unit = f64::from(step) / 40_000.0;
            for below in [-unit, -708.0 * unit] {
                assert!((below.decay() / below.exp() - 1.0).abs() < 1e-15, "exp {below}");
            }
            for small in [unit, 1e-9 * unit] {
                assert!((small.ln_1p_unit() / small.ln_1p() - 1.0).abs() < 1e-15, "ln {small}");
            }
            for angle in [8.0 * unit - 4.0, 2e6 * unit - 1e6] {
                let (sine, cosine) = angle.sine_cosine();
                assert!((sine - angle.sin()).abs() < 1e-15 && (cosine - angle.cos()).abs() < 1e-15, "sin {angle}");
            }
        }
        assert_eq!([0.0, -1e300, f64::NEG_INFINITY].map(Real::decay), [1.0, 0.0, 0.0]);
        assert!(1e300f64.sine_cosine().0.abs() <= 1.0);
        assert!(f64::NAN.decay().is_nan() && f64::NAN.ln_1p_unit().is_nan() && f64::INFINITY.sine_cosine().0.is_nan());
    }
}
