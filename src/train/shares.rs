//! The share of the unlabelled examples that each class is expected to have.

/// Each class's share of some labels. A class with none still gets a little.
pub(super) fn of_labels(labels: &[u32], classes: usize) -> Vec<f32> {
    let mut counts = vec![0.01; classes];
    labels.iter().for_each(|&label| counts[label as usize] += 1.0);
    let total: f64 = counts.iter().sum();
    counts.into_iter().map(|count| (count / total) as f32).collect()
}
