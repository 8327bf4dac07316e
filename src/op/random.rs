//! Counter-based random numbers, the same as `shaders/shared/random.wgsl` makes.

const GOLDEN: u32 = 0x9e37_79b9;

/// What numbers are drawn for, so that no two uses share them.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stream {
    Signs,
    Noise,
    WarpAmounts,
    PerturbAmounts,
    PerturbNoise,
    Elastic,
    Cotangents,
    AttackStart,
    Weights,
    Shuffle,
    Steps,
    Split,
}

impl Stream {
    /// The streams that kernels draw from, which come first.
    pub const ON_DEVICE: [Self; 8] = [
        Self::Signs,
        Self::Noise,
        Self::WarpAmounts,
        Self::PerturbAmounts,
        Self::PerturbNoise,
        Self::Elastic,
        Self::Cotangents,
        Self::AttackStart,
    ];
}

/// Names a sequence of random numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Key(pub u32);

/// A multiply-xorshift bijection, with Chris Wellons's low-bias constants.
#[inline(always)]
fn scramble(mut bits: u32) -> u32 {
    bits = (bits ^ (bits >> 16)).wrapping_mul(0x7feb_352d);
    bits = (bits ^ (bits >> 15)).wrapping_mul(0x846c_a68b);
    bits ^ (bits >> 16)
}

impl Key {
    pub fn new(seed: u64, stream: Stream) -> Self {
        Self(0).fork(seed as usize).fork((seed >> 32) as usize).stream(stream)
    }

    /// An independent sequence for each `branch`.
    #[inline(always)]
    pub fn fork(self, branch: usize) -> Self {
        Self(scramble(self.0 ^ scramble((branch as u32).wrapping_add(GOLDEN))))
    }

    #[inline(always)]
    pub fn stream(self, stream: Stream) -> Self {
        self.fork(stream as usize)
    }

    #[inline(always)]
    fn bits(self, draw: usize) -> u32 {
        scramble(self.0.wrapping_add((draw as u32).wrapping_mul(GOLDEN)))
    }

    #[inline(always)]
    pub fn sign(self, draw: usize) -> f32 {
        f32::from_bits((self.bits(draw) & 0x8000_0000) | 1f32.to_bits())
    }

    /// Uniform in [−1, 1).
    #[inline(always)]
    pub fn uniform(self, draw: usize) -> f32 {
        (self.bits(draw) >> 8) as f32 / 8_388_608.0 - 1.0
    }

    pub fn shuffle<T>(self, items: &mut [T]) {
        for at in 0..items.len() {
            items.swap(at, ((u64::from(self.bits(at)) * (at as u64 + 1)) >> 32) as usize);
        }
    }
}
