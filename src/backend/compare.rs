//! Compares a device's results with the reference's.

/// The largest relative error that passes. Rounding in f32 gives about 1e-6, and a missing term about 1e-1.
pub(crate) const TOLERANCE: f64 = 2e-4;

/// The largest relative error in any array: its largest difference, divided by its largest `wanted` magnitude. The
/// result is infinite if there is a NaN, if the lengths differ, or if there is nothing to compare.
pub(crate) fn largest_gap(found: &[Vec<f64>], wanted: &[Vec<f64>]) -> f64 {
    if !found.iter().map(Vec::len).eq(wanted.iter().map(Vec::len)) || wanted.iter().all(Vec::is_empty) {
        return f64::INFINITY;
    }
    let largest = |values: &mut dyn Iterator<Item = f64>| {
        values.map(|value| if value.is_nan() { f64::INFINITY } else { value.abs() }).fold(0.0, f64::max)
    };
    largest(&mut found.iter().zip(wanted).map(|(found, wanted)| {
        let scale = largest(&mut wanted.iter().copied()).max(1e-6);
        largest(&mut found.iter().zip(wanted).map(|(found, wanted)| found - wanted)) / scale
    }))
}

#[cfg(test)]
mod tests {
    use super::largest_gap;

    #[test]
    fn a_nan_or_a_missing_value_is_an_endless_gap() {
        let wanted = [vec![1.0, 4.0], vec![1.0]];
        assert_eq!(largest_gap(&[vec![2.0, 4.0], vec![1.0]], &wanted), 0.25);
        for found in [&[vec![f64::NAN, 4.0], vec![1.0]][..], &[vec![1.0], vec![1.0]], &[vec![1.0, 4.0]], &[]] {
            assert_eq!(largest_gap(found, &wanted), f64::INFINITY);
            assert_eq!(largest_gap(&wanted, found), f64::INFINITY);
        }
        assert_eq!(largest_gap(&[], &[]), f64::INFINITY);
    }
}
