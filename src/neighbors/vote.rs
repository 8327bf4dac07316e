//! Predicts a query's class or values from the targets of its neighbours.

use super::index::QUERIES;
use super::{Index, Neighbors};
use crate::data::Targets;
use crate::error::ensure;
use crate::{Dataset, Error, IntoDataset, Result, Scores};
use ndarray::Array2;

impl Index {
    /// The commonest class among each query's `k` nearest examples, as in [`Index::vote`].
    pub fn classify<'a>(&self, queries: impl IntoDataset<'a>, k: usize) -> Result<Vec<&str>> {
        self.labels()?;
        self.vote(&self.nearest(queries, k)?)
    }

    /// The commonest class among each query's neighbours. A tie goes to the class of the nearer neighbour.
    pub fn vote(&self, neighbors: &Neighbors) -> Result<Vec<&str>> {
        Ok(self.winners(neighbors)?.into_iter().map(|class| self.schema.classes[class].as_str()).collect())
    }

    /// The mean of the neighbours' target values, Q×K.
    pub fn average(&self, neighbors: &Neighbors) -> Result<Array2<f64>> {
        let Targets::Values(values) = &self.targets else {
            return Err(Error::Data("the examples have no target values to average".into()));
        };
        check_places(neighbors, values.rows())?;
        let mut sums = Array2::zeros((neighbors.index.nrows(), values.width()));
        for ((query, _), &example) in neighbors.index.indexed_iter() {
            sums.row_mut(query).iter_mut().zip(values.row(example)).for_each(|(sum, value)| *sum += value);
        }
        Ok(sums / neighbors.index.ncols() as f64)
    }

    /// Scores the vote, or the average for value targets, against the targets of `queries`. `neighbors` must be the
    /// result of searching for those queries.
    pub fn score(&self, neighbors: &Neighbors, queries: &Dataset) -> Result<Scores> {
        let (answered, asked) = (neighbors.index.nrows(), queries.len());
        ensure!(answered == asked, Data, "there are neighbours for {answered} queries, but {asked} were given");
        ensure!(self.schema.task.is_some(), Data, "the examples have no targets to score by");
        self.schema.check(queries, QUERIES)?;
        Ok(match self.targets {
            Targets::Classes { .. } => Scores::of_classes(queries, &self.schema, self.winners(neighbors)?),
            _ => Scores::of_values(queries, self.average(neighbors)?.view()),
        })
    }

    fn labels(&self) -> Result<&[u32]> {
        match &self.targets {
            Targets::Classes { labels, .. } => Ok(labels),
            _ => Err(Error::Data("the examples have no classes to vote for".into())),
        }
    }

    fn winners(&self, neighbors: &Neighbors) -> Result<Vec<usize>> {
        let (labels, mut votes) = (self.labels()?, vec![0; self.schema.outputs]);
        check_places(neighbors, labels.len())?;
        let winner = |examples: ndarray::ArrayView1<usize>| {
            let classes = examples.iter().map(|&example| labels[example] as usize);
            classes.clone().for_each(|class| votes[class] += 1);
            let winner = classes.clone().rev().max_by_key(|&class| votes[class]);
            classes.for_each(|class| votes[class] = 0);
            winner
        };
        Ok(neighbors.index.rows().into_iter().filter_map(winner).collect())
    }
}

/// Refuses neighbours that cannot have come from an index of `count` examples.
fn check_places(neighbors: &Neighbors, count: usize) -> Result<()> {
    ensure!(neighbors.index.ncols() > 0, Data, "each query needs at least one neighbour");
    match neighbors.index.iter().find(|&&example| example >= count) {
        Some(example) => Err(Error::Data(format!("neighbour {example} is out of range for {count} examples"))),
        None => Ok(()),
    }
}
