//! Class names: one spelling for each, in ascending order.

use super::Targets;
use super::matrix::reserve;
use crate::error::ensure;
use crate::{Error, Result};
use std::collections::HashMap;
use std::fmt::{Display, Write};

/// Gathers labels one at a time, keeping each distinct text once.
#[derive(Default)]
pub(super) struct ClassCollector {
    ids: HashMap<String, u32>,
    labels: Vec<u32>,
}

impl ClassCollector {
    pub fn collect(labels: impl IntoIterator<Item: Display>) -> Result<Targets> {
        let (mut collector, mut text) = (Self::default(), String::new());
        for label in labels {
            text.clear();
            write!(text, "{label}").map_err(|_| Error::Data("a label could not be written as text".into()))?;
            collector.push(&text)?;
        }
        Ok(collector.finish())
    }

    pub fn push(&mut self, label: &str) -> Result<()> {
        let id = match self.ids.get(label) {
            Some(&id) => id,
            None => {
                let (row, id) = (self.labels.len() + 1, self.ids.len() as u32);
                ensure!(!matches!(label.trim(), "" | "NaN"), Data, "label {row} (counting from 1) is empty or NaN");
                self.ids.insert(label.into(), id);
                id
            }
        };
        reserve(&mut self.labels, 1)?;
        self.labels.push(id);
        Ok(())
    }

    pub fn finish(self) -> Targets {
        let mut spellings: Vec<_> =
            self.ids.into_iter().map(|(text, id)| (number(text.trim()), canonical(&text), id)).collect();
        let numeric = spellings.iter().all(|(number, ..)| number.is_some());
        spellings.sort_by(|(a, a_name, _), (b, b_name, _)| {
            let by_value = if numeric { a.partial_cmp(b) } else { None };
            by_value.unwrap_or(std::cmp::Ordering::Equal).then_with(|| a_name.cmp(b_name))
        });
        let (mut names, mut ranks) = (Vec::new(), vec![0; spellings.len()]);
        for (_, name, id) in spellings {
            if names.last() != Some(&name) {
                names.push(name);
            }
            ranks[id as usize] = names.len() as u32 - 1;
        }
        Targets::Classes { labels: self.labels.into_iter().map(|id| ranks[id as usize]).collect(), names }
    }
}

#[cfg(feature = "files")]
impl ClassCollector {
    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// Removes and returns the first label, if no other is like it.
    pub fn remove_unique_first(&mut self) -> Option<String> {
        if self.labels.get(1..)?.contains(&0) {
            return None;
        }
        self.labels.remove(0);
        self.labels.iter_mut().for_each(|id| *id -= 1);
        let first = self.ids.extract_if(|_, id| *id == 0).next();
        self.ids.values_mut().for_each(|id| *id -= 1);
        first.map(|(label, _)| label)
    }

    /// As [`collect`](Self::collect), but writes only the distinct numbers as text, which is much faster.
    pub fn from_numbers(labels: &[f64]) -> Result<Targets> {
        let (mut distinct, mut ids) = (Vec::new(), std::collections::BTreeMap::new());
        let id = |&label: &f64| {
            *ids.entry(label.to_bits()).or_insert_with(|| {
                distinct.push(label);
                distinct.len() - 1
            })
        };
        let rows: Vec<usize> = labels.iter().map(id).collect();
        Self::collect(distinct)?.select(&rows)
    }
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|value: &f64| value.is_finite())
}

fn canonical(text: &str) -> String {
    let text = text.trim();
    match (text.parse::<i128>(), number(text)) {
        // Long identifiers would merge in f64.
        (Ok(whole), _) => whole.to_string(),
        // Adding zero turns −0 into 0.
        (_, Some(value)) => (value + 0.0).to_string(),
        _ => text.into(),
    }
}

/// The place of each of the `names` among the `known` classes, where it has one.
pub(super) fn find_among(known: &[String], names: &[String]) -> Vec<Option<u32>> {
    let places: HashMap<&String, u32> = known.iter().zip(0..).collect();
    names.iter().map(|name| places.get(name).copied()).collect()
}

/// The rows of the first `count` examples of each class, ascending.
pub(super) fn first_of_each(targets: &Targets, count: usize) -> Result<Vec<usize>> {
    ensure!(count > 0, Setting, "the number of examples per class must be at least 1");
    let Targets::Classes { labels, names } = targets else {
        return Err(Error::Setting("a number of examples per class was asked for, but the data has no classes".into()));
    };
    let mut seen = vec![0; names.len()];
    let early = |&row: &usize| {
        seen[labels[row] as usize] += 1;
        seen[labels[row] as usize] <= count
    };
    Ok((0..labels.len()).filter(early).collect())
}
