//! Gaussian smoothing, with edge pixels repeated.

use crate::Shape;
use crate::math::real::add_scaled;
use crate::op::gaussian_taps;

/// A Gaussian blur, as a linear map B on one image. Its transpose can be applied too.
#[derive(Clone, Debug)]
pub(crate) struct Blur {
    shape: Shape,
    taps: Vec<f32>,
}

impl Blur {
    pub fn new(shape: Shape, sigma: f64) -> Self {
        let taps = gaussian_taps(sigma, (3.0 * sigma).ceil() as usize);
        Self { shape, taps: taps.into_iter().map(|tap| tap as f32).collect() }
    }

    /// Replaces each image x by Bx.
    #[inline(always)]
    pub fn apply(&self, images: &mut [f32]) {
        self.run(images, false);
    }

    /// Replaces each row of weights w by wB, so that weights trained on smoothed images can be applied to raw ones.
    pub fn fold_into(&self, weights: &mut [f32]) {
        self.run(weights, true);
    }

    #[inline(always)]
    fn run(&self, images: &mut [f32], transposed: bool) {
        let Shape { height, width, channels } = self.shape;
        let mut halfway = vec![0.0; self.shape.inputs()];
        for image in images.chunks_exact_mut(halfway.len()) {
            self.blur_axis(image, &mut halfway, [width, channels], transposed);
            self.blur_axis(&halfway, image, [height, width * channels], transposed);
        }
    }

    /// Blurs along one axis, which has `len` positions of `size` consecutive numbers each.
    #[inline(always)]
    fn blur_axis(&self, from: &[f32], into: &mut [f32], [len, size]: [usize; 2], transposed: bool) {
        into.fill(0.0);
        let radius = self.taps.len() / 2;
        for (tap, &weight) in self.taps.iter().enumerate() {
            let source_of = |place: usize| (place + tap).saturating_sub(radius).min(len - 1);
            let start = radius.saturating_sub(tap).min(len);
            let end = len.saturating_sub(tap.saturating_sub(radius)).max(start);
            for (from, into) in from.chunks_exact(len * size).zip(into.chunks_exact_mut(len * size)) {
                let mut add = |place: usize, count: usize| {
                    let (to, source) = if transposed { (source_of(place), place) } else { (place, source_of(place)) };
                    add_scaled(&mut into[to * size..][..count * size], weight, &from[source * size..]);
                };
                if start < end {
                    add(start, end - start);
                }
                (0..start).chain(end..len).for_each(|edge| add(edge, 1));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::real::dot;
    use crate::op::random::Key;

    #[test]
    fn a_flat_image_stays_flat_and_folding_is_the_transpose() {
        for shape in [Shape::image(7, 5, 3), Shape::signal(9, 2), Shape::image(2, 1, 1)] {
            let blur = Blur::new(shape, 1.3);
            let mut flat = vec![2.0; shape.inputs()];
            blur.apply(&mut flat);
            assert!(flat.iter().all(|value| (value - 2.0).abs() < 1e-5));

            let [x, w] = [1, 2].map(|seed| (0..shape.inputs()).map(|at| Key(seed).uniform(at)).collect::<Vec<_>>());
            let (mut smoothed, mut folded) = (x.clone(), w.clone());
            blur.apply(&mut smoothed);
            blur.fold_into(&mut folded);
            assert!((dot(&w, &smoothed) - dot(&folded, &x)).abs() < 1e-5);
        }
    }
}
