//! A chart axis: maps values to positions, and chooses the ticks.

use super::extremes;

const MOST_TICKS: f64 = 7.0;

#[derive(Clone, Copy)]
pub struct Scale {
    /// The ends of the axis, as base-10 logarithms if the scale is logarithmic.
    ends: [f64; 2],
    logarithmic: bool,
}

impl Scale {
    pub fn between(ends: [f64; 2]) -> Self {
        Self { ends, logarithmic: false }
    }

    /// An axis that covers the values with a small margin. It is logarithmic if that is allowed and the values are
    /// positive and span more than a factor of ten.
    pub fn around(values: impl Iterator<Item = f64>, may_be_logarithmic: bool) -> Self {
        let [low, high] = extremes(values);
        let logarithmic = may_be_logarithmic && low > 0.0 && high > 10.0 * low;
        let [low, high] = if logarithmic { [low.log10(), high.log10()] } else { [low, high] };
        let room = 0.04 * if high - low > 1e-6 * high.abs() { high - low } else { high.abs().max(1.0) };
        Self { ends: [low - room, high + room], logarithmic }
    }

    /// A value's position along the axis, from 0 at the low end to 1 at the high end.
    pub fn share(self, value: f64) -> f64 {
        let [low, high] = self.ends;
        (if self.logarithmic { value.log10() } else { value } - low) / (high - low)
    }

    /// The ticks, at round values, with their labels. With `whole`, only whole numbers are used.
    pub fn ticks(self, whole: bool) -> Vec<(f64, String)> {
        let [low, high] = self.ends;
        let least = ((high - low) / MOST_TICKS).max(if whole || self.logarithmic { 1.0 } else { 0.0 });
        let power = 10f64.powf(least.log10().floor());
        let step = power * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= least).unwrap_or(10.0);
        let places = ((low / step).floor() as i64..=(high / step).ceil() as i64).map(|count| count as f64 * step);
        let values: Vec<f64> = match self.logarithmic {
            false => places.collect(),
            true if high - low > 3.0 => places.map(|power| 10f64.powf(power)).collect(),
            true => places.flat_map(|power| [1.0, 3.0].map(|factor| factor * 10f64.powf(power))).collect(),
        };
        let on_axis = values.into_iter().filter(|&value| (0.0..=1.0).contains(&self.share(value)));
        on_axis.map(|value| (value, label(value))).collect()
    }
}

fn label(value: f64) -> String {
    // Rounding to nine significant figures removes floating-point noise, such as that in 3 × 0.1.
    let value: f64 = format!("{value:.8e}").parse().expect("a number");
    let plain = value == 0.0 || (1e-4..1e6).contains(&value.abs());
    if plain { format!("{value}") } else { format!("{value:e}") }.replace('-', "−")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(values: &[f64], logarithmic: bool, whole: bool) -> Vec<String> {
        Scale::around(values.iter().copied(), logarithmic).ticks(whole).into_iter().map(|tick| tick.1).collect()
    }

    #[test]
    fn ticks_are_round() {
        assert_eq!(labels(&[-0.1, 0.42], false, false), ["−0.1", "0", "0.1", "0.2", "0.3", "0.4"]);
        assert_eq!(labels(&[1.0, 3.0], false, true), ["1", "2", "3"]);
        assert_eq!(labels(&[0.02, 2.0], true, false), ["0.03", "0.1", "0.3", "1"]);
        assert_eq!(labels(&[1e-9, 2.0], true, false), ["1e−8", "1e−6", "0.0001", "0.01", "1"]);
        assert_eq!(labels(&[0.0, 0.01, 2.0], true, false), ["0", "0.5", "1", "1.5", "2"]);
    }

    #[test]
    fn any_values_get_a_tick() {
        for values in [&[][..], &[0.0], &[f64::NAN], &[5.0, 5.0], &[1e30, 1e30 + 1e15], &[1e-40, 1e38]] {
            for logarithmic in [false, true] {
                assert!((1..=8).contains(&labels(values, logarithmic, false).len()), "{values:?}");
            }
        }
    }
}
