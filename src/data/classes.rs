//! Turns labels into classes. Class names are kept as written, and sorted in ascending order.

use super::Targets;
use crate::error::ensure;
use crate::memory::reserve;
use crate::{Error, Result};
use std::collections::HashMap;
use std::fmt::{Display, Write};

/// Collects labels one at a time, storing each distinct text once.
#[derive(Default)]
pub(crate) struct ClassCollector {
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
        let keyed = |(text, id): (String, u32)| {
            let text = text.trim().to_owned();
            (whole_number(&text).unwrap_or_else(|| text.clone()), text, id)
        };
        let mut spellings: Vec<(String, String, u32)> = self.ids.into_iter().map(keyed).collect();
        let numeric = spellings.iter().all(|(key, ..)| number(key).is_some());
        // If every label is a whole number, a spelling such as `6.0000` is only formatting, so the class is named `6`.
        let all_whole = spellings.iter().all(|(_, text, _)| whole_number(text).is_some());
        spellings.sort_by(|(a, a_text, _), (b, b_text, _)| {
            let by_value = if numeric { number(a).partial_cmp(&number(b)) } else { None };
            by_value
                .unwrap_or(std::cmp::Ordering::Equal)
                .then_with(|| (a, a_text.len(), a_text).cmp(&(b, b_text.len(), b_text)))
        });
        let (mut names, mut ranks) = (Vec::new(), vec![0; spellings.len()]);
        for class in spellings.chunk_by(|one, other| one.0 == other.0) {
            class.iter().for_each(|&(.., id)| ranks[id as usize] = names.len() as u32);
            let (key, shortest, _) = &class[0];
            names.push(if all_whole && shortest.contains('.') { key.clone() } else { shortest.clone() });
        }
        Targets::Classes { labels: self.labels.into_iter().map(|id| ranks[id as usize]).collect(), names }
    }
}

#[cfg(feature = "files")]
impl ClassCollector {
    /// The number of distinct spellings.
    pub fn distinct(&self) -> usize {
        self.ids.len()
    }

    /// Keeps only these rows, and forgets the labels that none of them has.
    pub fn select(self, rows: &[usize]) -> Result<Self> {
        let mut texts = vec![""; self.ids.len()];
        self.ids.iter().for_each(|(text, &id)| texts[id as usize] = text);
        let mut selected = Self::default();
        rows.iter().try_for_each(|&row| selected.push(texts[self.labels[row] as usize]))?;
        Ok(selected)
    }

    /// Removes and returns the first label, if no other row has it.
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

    /// Like [`collect`](Self::collect), but much faster, because only the distinct numbers are formatted as text.
    pub fn from_numbers(labels: &[f64]) -> Result<Targets> {
        let (mut distinct, mut ids) = (Vec::new(), std::collections::BTreeMap::new());
        let id = |&label: &f64| {
            *ids.entry(label.to_bits()).or_insert_with(|| {
                // Adding zero turns −0 into 0.
                distinct.push(label + 0.0);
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

/// The canonical spelling of a whole number written as `6`, `+6`, `6.0000` or `6.0e+00`. Returns `None` for anything
/// else, including codes such as `006` and `6E3`.
fn whole_number(text: &str) -> Option<String> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    if matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]) {
        return None;
    }
    let exact = text.split_once('.').filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'));
    // Parse as an integer first, because f64 would round different long ids to the same value.
    let exact = exact.map_or(text, |(whole, _)| whole).parse::<i128>().ok();
    let rounded = || number(text).filter(|value| text.contains('.') && value.fract() == 0.0 && value.abs() < 1e15);
    exact.or_else(|| rounded().map(|value| value as i128)).map(|whole| whole.to_string())
}

/// The index of each of the `names` among the `known` classes, if it is there. A name with no exact match may match an
/// otherwise unmatched class of the same numeric value, as when one file has `0.50` and another has `0.5`.
pub(crate) fn find_among(known: &[String], names: &[String]) -> Vec<Option<u32>> {
    let spelling = |name: &String| whole_number(name).unwrap_or_else(|| name.clone());
    let value = |name: &String| {
        name.parse::<i128>().map(|whole| whole.to_string()).ok().or_else(|| Some(number(name)?.to_string()))
    };
    let mut unclaimed: HashMap<String, u32> = known.iter().map(spelling).zip(0..).collect();
    let places: Vec<Option<u32>> = names.iter().map(|name| unclaimed.remove(&spelling(name))).collect();
    let mut by_value = HashMap::new();
    for (name, &place) in &unclaimed {
        by_value.entry(value(name)).and_modify(|shared| *shared = None).or_insert(Some(place));
    }
    let same_value = |name| *by_value.get(&Some(value(name)?))?;
    places.into_iter().zip(names).map(|(place, name)| place.or_else(|| same_value(name))).collect()
}

/// The rows of the first `count` examples of each class, in ascending order.
pub(crate) fn first_of_each(targets: &Targets, count: usize) -> Result<Vec<usize>> {
    ensure!(count > 0, Setting("per_class"), "the number of examples per class must be at least 1");
    let Targets::Classes { labels, names } = targets else {
        return Err(Error::setting(
            "per_class",
            "a number of examples per class was asked for, but the data has no classes",
        ));
    };
    let mut seen = vec![0; names.len()];
    let early = |&row: &usize| {
        seen[labels[row] as usize] += 1;
        seen[labels[row] as usize] <= count
    };
    Ok((0..labels.len()).filter(early).collect())
}
