//! Which classes are taken for which.

use crate::{Dataset, Schema};
use std::collections::BTreeMap;

/// A confusion matrix. Only the cells that are not 0 are stored, so it suits any number of classes.
#[derive(Clone, Debug, PartialEq)]
pub struct Confusion {
    classes: Vec<String>,
    /// By true class and then by predicted class.
    cells: BTreeMap<[usize; 2], usize>,
    totals: Vec<usize>,
}

impl Confusion {
    /// `predicted` numbers the classes as the schema does, which the data must suit.
    pub(super) fn new(data: &Dataset, schema: &Schema, predicted: Vec<usize>) -> Self {
        let (labels, names) = data.labels().zip(data.class_names()).expect("checked against the schema");
        let mut counts = vec![0; names.len()];
        labels.iter().for_each(|&label| counts[label as usize] += 1);

        let mut classes = schema.classes.clone();
        let mut rows = vec![0; names.len()];
        // A selection keeps the names of classes that it has no examples of, and those get no row.
        for (label, output) in schema.outputs_for(data).into_iter().enumerate().filter(|&(label, _)| counts[label] > 0)
        {
            rows[label] = output.map_or(classes.len(), |output| output as usize);
            classes.extend(output.is_none().then(|| names[label].clone()));
        }

        let (mut cells, mut totals) = (BTreeMap::new(), vec![0; classes.len()]);
        for (&label, predicted) in labels.iter().zip(predicted) {
            let truth = rows[label as usize];
            *cells.entry([truth, predicted]).or_default() += 1;
            totals[truth] += 1;
        }
        Self { classes, cells, totals }
    }

    /// The classes of the rows and columns: the model's in its order, and then any that training never saw.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// How many examples each class has in the data.
    pub fn totals(&self) -> &[usize] {
        &self.totals
    }

    /// How many examples of the class `truth` were given the class `predicted`.
    pub fn count(&self, truth: usize, predicted: usize) -> usize {
        self.cells.get(&[truth, predicted]).copied().unwrap_or(0)
    }

    /// The cells that are not 0, row by row, each as its true class, predicted class and count.
    pub fn cells(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        self.cells.iter().map(|(&[truth, predicted], &count)| (truth, predicted, count))
    }

    /// The fraction of a class's examples that were given that class. `None` if the data has none.
    pub fn recall(&self, class: usize) -> Option<f64> {
        let total = self.totals.get(class).filter(|&&total| total > 0)?;
        Some(self.count(class, class) as f64 / *total as f64)
    }
}
